"""Runs in tpc_environment.yml, whose DuckDB has the TPC's query texts and TPC-DS's generator.

tpc_kit.py queries (tpch | tpcds) FOLDER     writes 1.sql, 2.sql, ...
tpc_kit.py tpcds SCALE FOLDER                writes a folder of Parquet for each table
"""

import sys
from pathlib import Path

import duckdb


def main(command: str, argument: str, output: str) -> None:
    (folder := Path(output)).mkdir()
    config = {"autoinstall_known_extensions": False}
    with duckdb.connect(str(folder.with_suffix(".duckdb")), config=config) as database:
        if command == "queries":
            for number, text in database.table_function(f"{argument}_queries").fetchall():
                (folder / f"{number}.sql").write_text(text)
            return
        database.execute(f"CALL dsdgen(sf = {float(argument)})")
        for (table,) in database.execute("SHOW TABLES").fetchall():
            (folder / table).mkdir()
            database.table(table).write_parquet(str(folder / table / f"{table}.parquet"))


if __name__ == "__main__":
    main(*sys.argv[1:])
