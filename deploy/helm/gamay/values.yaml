# Built from deploy/Dockerfile, and pushed to a registry of yours.
image: gamay:0.1.0

# Both are required.
zookeeper: "" # HOST:PORT[,...]
deepStore: "" # s3://BUCKET/PREFIX

# For S3: a Secret whose keys are variables such as AWS_ACCESS_KEY_ID and AWS_REGION.
environmentSecret: ""
serviceAccountName: default

security:
  # A Secret with the keys users.yaml and cluster-secret. Required, unless allowUnauthenticated.
  secret: ""
  # Whether that Secret also has zookeeper-login.
  zookeeperLogin: false
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes. The certificate must be for
  # *.RELEASE-nodes.NAMESPACE.svc, and for the names by which clients reach the two Services.
  tlsSecret: ""
  allowUnauthenticated: false

# A node's budget follows its memory limit. Without `storage`, its folder ends with the pod.
roles:
  controller:
    replicas: 2
    resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
    flags: []
  broker:
    replicas: 2
    resources: {requests: {cpu: "1"}, limits: {memory: 4Gi}}
    flags: []
  server:
    replicas: 2
    resources: {requests: {cpu: "2"}, limits: {memory: 8Gi}}
    storage: 100Gi
    flags: []
  minion:
    replicas: 1
    resources: {requests: {cpu: "1"}, limits: {memory: 4Gi}}
    flags: []
