"""External tables of plain Parquet files, and what their queries cost."""

import json
import shutil
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.harness.gamay import QueryError
from tests.harness.s3 import ACCESS_KEY, SECRET_KEY
from tests.harness.waiting import wait_for

STANDARD = "dialect=standard"
EACH_QUERY = {"refreshInterval": "0s"}


def random_longs(count, seed, bits=40):
    content = pa.py_buffer(Random(seed).randbytes(8 * count))
    words = pa.Array.from_buffers(pa.uint64(), count, [None, content])
    return pc.shift_right(words, pa.scalar(64 - bits, pa.uint64())).cast(pa.int64())


def numbered(first, count):
    """Rows in the order of `id`, with two columns that do not compress."""
    columns = {name: random_longs(count, f"{name}{first}") for name in ("x", "y")}
    return pa.table({"id": pa.array(range(first, first + count))} | columns)


def total(rows, column="x"):
    return pc.sum(rows[column]).as_py()


def write(path, rows, **options):
    """The file appears whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".partial")
    pq.write_table(rows, partial, **options)
    partial.rename(path)


def write_numbered(folder, files, rows_each, **options):
    """Returns all the rows."""
    parts = [numbered(i * rows_each, rows_each) for i in range(files)]
    for i, rows in enumerate(parts):
        write(folder / f"part{i:03}.parquet", rows, **options)
    return pa.concat_tables(parts)


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.parquet"))


def keys_of(bucket):
    return {"endpoint": bucket.endpoint, "accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}


def with_clause(settings):
    def literal(value):
        return f"'{value}'" if isinstance(value, str) else f"JSON '{json.dumps(value)}'"

    pairs = (f"{key} = {literal(value)}" for key, value in settings.items())
    return f"WITH ({', '.join(pairs)})" if settings else ""


def creation(name, location, using="parquet", **settings):
    head = f"CREATE EXTERNAL TABLE {name} USING {using}"
    return f"{head} LOCATION '{location}' {with_clause(settings)}"


def create(gamay, name, location, using="parquet", **settings):
    gamay.rows(creation(name, location, using, **settings), STANDARD)


def ask(gamay, sql, options=""):
    """The response, which has no exceptions, with its `rows` and `remoteBytesRead` at the top."""
    response = gamay.query(sql, f"{STANDARD};{options}")
    if response["exceptions"]:
        raise QueryError(f"{sql}: {response['exceptions']}")
    return {"rows": response["resultTable"]["rows"], "remoteBytesRead": 0} | response


def error_of(gamay, sql, options=""):
    [exception] = gamay.query(sql, f"{STANDARD};{options}")["exceptions"]
    return exception["message"]


def restart_cold(gamay):
    gamay.stop()
    if (cache := gamay.data_dir / "chunk-cache").exists():
        shutil.rmtree(cache)
    gamay.start()


def indexes_of(gamay, table):
    result = ask(gamay, f"SHOW INDEXES ON {table}")["resultTable"]
    names = result["dataSchema"]["columnNames"]
    return {row[0]: dict(zip(names, row, strict=True)) for row in result["rows"]}


def wait_until_indexed(gamay, table, files):
    def is_built(indexes):
        counts = {each[key] for each in indexes.values() for key in ("indexed_files", "files")}
        return counts == {files}

    return wait_for(f"the indexes of {table}", lambda: indexes_of(gamay, table), is_built)
