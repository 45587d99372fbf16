# What the benchmark of lake tables needs: its peer, its data generator and the writer of its tables.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pip
  - pip:
      - duckdb==2.0.1
      - pyarrow==25.0.0
      - pyiceberg[sql-sqlite,pyiceberg-core]==0.12.0
      - tpchgen-cli==4.0.0
