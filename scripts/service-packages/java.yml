# Runs Kafka and ZooKeeper for scripts/services, and the Java clients of the tests.
channels: [conda-forge]
dependencies:
  - maven=3.9.16
  - openjdk=21.0.10
