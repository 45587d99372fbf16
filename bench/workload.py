"""What the workloads share: their query files, and data that DuckDB generates once."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

ROWS_PER_FILE = 1_000_000


def read_queries(path: Path, engine: str = "pinot") -> dict[str, str]:
    """By name. A line `-- ENGINE: A => B` puts B in place of A. Gamay spells as Pinot does."""
    queries = {}
    for name, text in re.findall(r"^-- name: (\S+).*?\n(.*?);", path.read_text(), re.M | re.S):
        sql = re.sub(r"^--.*\n", "", text, flags=re.M)
        for theirs, ours in re.findall(rf"^-- {engine}: (.*) => (.*)$", text, re.M):
            sql = sql.replace(theirs, ours)
        queries[name] = sql
    return queries


def connect(database: Path | str) -> Any:
    """DuckDB with the newest storage format and a thread for each core that we may use."""
    config = {
        "threads": os.process_cpu_count(),
        "storage_compatibility_version": "latest",
        "autoinstall_known_extensions": False,
    }
    connection = duckdb.connect(str(database), config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def generated_folder(name: str, recipe: str, generate: Callable[[Path], Path]) -> Path:
    """A folder in Gamay's cache. For each new `recipe`, `generate` makes it in a scratch folder."""
    digest = hashlib.sha256(f"{ROWS_PER_FILE} {recipe}".encode()).hexdigest()
    folder = Path(os.environ["GAMAY_CACHE"]) / "bench" / f"{name}-{digest[:12]}"
    if not folder.exists():
        print(f"Generating {folder}", flush=True)
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.move(generate(Path(scratch)), folder)
    return folder


def write_parquet_files(database: Any, table: str, folder: Path) -> Path:
    """Cuts `table` into files of about ROWS_PER_FILE rows, whose names keep its order."""
    folder.mkdir()
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}").fetchall()
    files = max(1, round(rows / ROWS_PER_FILE))
    for i in range(files):
        first, end = rows * i // files, rows * (i + 1) // files
        part = database.sql(f"FROM {table} WHERE rowid >= {first} AND rowid < {end}")
        part.write_parquet(str(folder / f"{table}_{i:04}.parquet"))
    return folder
