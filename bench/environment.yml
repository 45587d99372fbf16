# The peers, data generator and tools of the benchmarks. The differential test uses its DuckDB.
channels: [conda-forge]
dependencies:
  - python=3.13
  - benchmark=1.9.5
  - python-confluent-kafka=2.14.0
  - pip
  - pip:
      - chdb-core==26.11.1
      - duckdb==2.0.1
      - matplotlib==3.10.7
      - tpchgen-cli==4.0.0
