"""An upsert table of keys k, compared by ts, and what its tests share."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from tests.harness.gamay import Client
from tests.harness.network import Endpoint
from tests.harness.tables import realtime_config, time_field
from tests.harness.tasks import schedule, wait_for_task
from tests.harness.waiting import wait_for

WAIT = "waitForStream=true;timeoutMs=100000"
PARTIAL = {"mode": "PARTIAL", "partialUpsertStrategies": {"s": "OVERWRITE", "n": "INCREMENT"}}
COMPACTION = "UpsertCompactionTask"


def schema(table):
    return {
        "schemaName": table,
        "primaryKeyColumns": ["k"],
        "dimensionFieldSpecs": [
            {"name": "k", "dataType": "STRING"},
            {"name": "s", "dataType": "STRING"},
            {"name": "gone", "dataType": "BOOLEAN"},
        ],
        "metricFieldSpecs": [{"name": "n", "dataType": "LONG"}],
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def config(table, stream, replication=1, **members):
    segments = {"replication": str(replication), "timeColumnName": "ts"}
    plain = realtime_config(table, "ts", stream, sortedColumn=["s"])
    return plain | {"segmentsConfig": segments} | members


def row(k, ts, s=None, n=None, gone=None):
    return {"k": k, "ts": ts, "s": s, "n": n, "gone": gone}


def produce(topic, rows, partition=0):
    topic.produce((partition, json.dumps(each).encode()) for each in rows)


def latest(gamay, table, columns="k, ts"):
    return gamay.rows(f"SELECT {columns} FROM {table} ORDER BY k, ts LIMIT 1000", WAIT)


def stored_count(gamay, table):
    return gamay.rows(f"SET skipUpsert=true; SELECT COUNT(*) FROM {table}", WAIT)[0][0]


def segments(gamay, table, view="idealstate"):
    """The servers and their states, by segment, in the stream's order."""
    found = gamay.controller.call("GET", f"/tables/{table}/{view}")["REALTIME"] or {}
    return dict(sorted(found.items(), key=lambda each: list(map(int, each[0].split("__")[1:3]))))


def seal(gamay, table):
    stored_count(gamay, table)
    job = gamay.controller.call("POST", f"/tables/{table}/forceCommit")["forceCommitJobId"]
    wait_for(
        "the commit",
        lambda: gamay.controller.call("GET", f"/tables/forceCommitStatus/{job}"),
        lambda status: status["numberOfSegmentsYetToBeCommitted"] == 0,
    )


def compacting(**settings):
    return {"taskTypeConfigsMap": {COMPACTION: {"bufferTimePeriod": "0d"} | settings}}


def compact(gamay, table):
    """Runs the task once. Returns whether it found anything to do."""
    tasks = schedule(gamay, COMPACTION, f"{table}_REALTIME")
    for task in tasks:
        wait_for_task(gamay, task)
    return bool(tasks)


def remove_local_state(process):
    for folder in ("key-index", "segment-cache"):
        shutil.rmtree(process.data_dir / folder, ignore_errors=True)


def restart_without_local_state(process):
    process.kill()
    remove_local_state(process)
    process.start()


@contextmanager
def polling(gamay, sql):
    """Gives the list of all the answers that queries get meanwhile. None of them may fail."""
    client, answers, is_over = Client(), [], Event()
    client.broker = Endpoint(gamay.broker.port)

    def ask():
        while not is_over.wait(0.002):
            answers.append(client.rows(sql, "timeoutMs=100000"))

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            wait_for("a first answer", lambda: answers or asking.done())
            yield answers
        finally:
            is_over.set()
        asking.result()
    client.broker.close()
