# The programs that users bring to Gamay: clients, a browser's driver, and deployment tools.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - curl=8.23.0
  - docker-compose=5.5.1
  - jq=1.8.2
  - kubernetes-helm=4.2.0
  - postgresql=18.6
  - prometheus=2.34.0
  - python-confluent-kafka=2.14.0
  - pip
  - pip:
      - openapi-spec-validator==0.9.0
      - pinotdb[sqlalchemy]==9.2.2
      - playwright==1.66.1
      - sqlalchemy==2.1.10
      - psycopg[binary]==3.3.3
