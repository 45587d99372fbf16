# A cluster to try, with no authentication. Its ports are published on loopback alone.
#   docker compose --file deploy/compose.yaml up --build
# The console is then at http://localhost:9000. Tables reach Kafka at kafka:19092, and this machine
# at localhost:9092.
name: gamay

x-node: &node
  image: gamay
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    AWS_ACCESS_KEY_ID: gamay-trial
    AWS_SECRET_ACCESS_KEY: gamay-trial-secret
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_REGION: us-east-1
  depends_on: [zookeeper, minio]

services:
  controller:
    <<: *node
    command: >-
      controller --zk zookeeper:2181 --host 0.0.0.0 --advertise-host controller --data-dir /var/lib/gamay
      --memory 1G --allow-unauthenticated --deep-store s3://gamay/deep-store
    volumes: ["controller:/var/lib/gamay"]
    ports: ["127.0.0.1:9000:9000"]
  broker:
    <<: *node
    command: >-
      broker --zk zookeeper:2181 --host 0.0.0.0 --advertise-host broker --data-dir /var/lib/gamay
      --memory 1G --allow-unauthenticated --pg-port 5432
    volumes: ["broker:/var/lib/gamay"]
    ports: ["127.0.0.1:8099:8099", "127.0.0.1:5432:5432"]
  server-1:
    <<: *node
    command: >-
      server --zk zookeeper:2181 --host 0.0.0.0 --advertise-host server-1 --data-dir /var/lib/gamay
      --memory 1G --allow-unauthenticated
    volumes: ["server-1:/var/lib/gamay"]
  server-2:
    <<: *node
    command: >-
      server --zk zookeeper:2181 --host 0.0.0.0 --advertise-host server-2 --data-dir /var/lib/gamay
      --memory 1G --allow-unauthenticated
    volumes: ["server-2:/var/lib/gamay"]
  minion:
    <<: *node
    command: >-
      minion --zk zookeeper:2181 --host 0.0.0.0 --advertise-host minion --data-dir /var/lib/gamay
      --memory 1G --allow-unauthenticated
    volumes: ["minion:/var/lib/gamay"]

  zookeeper:
    image: zookeeper:3.9
    volumes: ["zookeeper:/data", "zookeeper-log:/datalog"]
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    # A folder there is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/gamay && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: gamay-trial
      MINIO_ROOT_PASSWORD: gamay-trial-secret
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]

volumes:
  controller:
  broker:
  server-1:
  server-2:
  minion:
  zookeeper:
  zookeeper-log:
  kafka:
  minio:
