# A build of DuckDB that has its tpch and tpcds extensions, and so the text of the queries.
channels: [conda-forge]
dependencies:
  - python=3.13
  - python-duckdb=1.1.3
