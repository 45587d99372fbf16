"""Upsert histories and keys, rejected rows and files' lineage from earlier versions.

To add a folder for a new format: scripts/env python -m tests.e2e.test_stored_ingestion NAME
"""

import sys
import tempfile
from pathlib import Path

import pytest

from tests.e2e import upserts
from tests.e2e.upserts import latest, row
from tests.harness.fixtures import gamay_on_fixture, write_fixture
from tests.harness.gamay import run_command
from tests.harness.tables import local_stream, offline_config, time_field
from tests.harness.tasks import run_until_done, with_tasks
from tests.harness.waiting import wait_for

MERGE = "MergeRollupTask"


@pytest.mark.parametrize("name", ["ingestion_v1"])
def test_older_ingestion_state_opens_whole(tmp_path, name):
    with gamay_on_fixture(name, tmp_path) as gamay:
        assert latest(gamay, "keyed", "k, s, n") == [["a", "x", 111], ["c", "z", 3]]
        gamay.append("keyed", [row("a", 4, n=1000), row("b", 1, "late"), row("c", 2, n=30)])
        assert latest(gamay, "keyed", "k, s, n") == [["a", "x", 1111], ["c", "z", 33]]
        assert "reading the keys of" not in gamay.log()
        [rejected] = gamay.controller.call("GET", "/tables/keyed/rejectedRows")["rejectedRows"]
        assert rejected["text"] == "{oops"

        assert gamay.rows("SELECT COUNT(*), SUM(ts) FROM merged") == [[2, 3_200_000_000_001]]
        assert gamay.segment_counts("merged") == (1, 0)
        assert gamay.controller.send("GET", "/tables/merged/sources").body.count(b'"MERGED"') == 2


def fill(gamay):
    settings = upserts.PARTIAL | {"deleteRecordColumn": "gone"}
    config = upserts.config("keyed", local_stream(segment_rows=100), upsertConfig=settings)
    gamay.create_table(upserts.schema("keyed"), config)
    gamay.append("keyed", [row("a", 1, "x", 1), row("b", 1, "y", 2), row("c", 1, "z", 3)])
    gamay.controller.call("POST", "/ingest/keyed", b"{oops\n")
    upserts.seal(gamay, "keyed")
    gamay.append("keyed", [row("a", 2, n=10), row("b", 2, gone=True)])
    upserts.seal(gamay, "keyed")
    wait_for("two checkpoints", lambda: len(list(gamay.data_dir.glob("key-index/**/*.sst"))) >= 2)
    gamay.append("keyed", [row("a", 3, n=100)])

    config = offline_config("merged") | {"segmentsConfig": {"timeColumnName": "ts"}}
    level = {"1d.bucketTimePeriod": "1d", "1d.bufferTimePeriod": "1d"}
    schema = {"schemaName": "merged", "dateTimeFieldSpecs": [time_field("ts")]}
    gamay.create_table(schema, with_tasks(config, **{MERGE: level}))
    with tempfile.TemporaryDirectory() as folder:
        for i in range(2):
            Path(folder, f"{i}.csv").write_text(f"ts\n{1_600_000_000_000 + i}\n")
        command = ["load", folder, "--table", "merged", "--controller", gamay.controller.url]
        assert run_command(*command).returncode == 0
    run_until_done(gamay, MERGE, "merged")
    gamay.controller.call("GET", "/periodictask/run?taskname=RetentionManager")


if __name__ == "__main__":
    write_fixture(sys.argv[1], fill)
