# The libraries of the lake formats themselves, which write the tables and give the right answers.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pip
  - pip:
      - deltalake==1.7.0
      - fastavro==1.12.1
      - pyarrow==25.0.0
      - pyiceberg[sql-sqlite,pyiceberg-core]==0.12.0
