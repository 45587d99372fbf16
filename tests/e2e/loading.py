"""Tables and job specs for the tests of batch loads. They share a server, so each has its own."""

import json
import uuid

from tests.harness.gamay import run_command
from tests.harness.s3 import ACCESS_KEY, SECRET_KEY
from tests.harness.tables import offline_config, time_field

FIRST_TIME = 1_700_000_000_000


def create_table(gamay, **more_config):
    name = f"t{uuid.uuid4().hex[:8]}"
    schema = {
        "schemaName": name,
        "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}],
        "dateTimeFieldSpecs": [time_field("ts")],
    }
    config = offline_config(name) | {"segmentsConfig": {"timeColumnName": "ts"}} | more_config
    gamay.create_table(schema, config)
    return name


def csv_of(ids):
    return ("id,ts\n" + "".join(f"{i},{FIRST_TIME + i}\n" for i in ids)).encode()


def totals(gamay, table):
    [[count, distinct, total]] = gamay.rows(
        f"SELECT COUNT(*), DISTINCTCOUNT(id), SUM(id) FROM {table}"
    )
    return count, distinct, total if count else 0


def assert_holds(gamay, table, ids):
    assert totals(gamay, table) == (len(ids), len(ids), sum(ids))


def segments_of(gamay, table):
    return gamay.controller.call("GET", f"/segments/{table}")[0]["OFFLINE"]


def s3_settings(bucket, **more):
    return {"endpoint": bucket.endpoint, "accessKey": ACCESS_KEY, "secretKey": SECRET_KEY} | more


class Job:
    def __init__(self, gamay, table, folder):
        self.folder = folder
        self.spec = {
            "jobType": "SegmentCreationAndTarPush",
            "inputDirURI": str(folder / "in"),
            "recordReaderSpec": {"dataFormat": "csv"},
            "tableSpec": {"tableName": table},
            "pinotClusterSpecs": [{"controllerURI": gamay.controller.url}],
        }
        (folder / "in").mkdir(exist_ok=True)

    def write(self, name, ids):
        (self.folder / "in" / name).write_bytes(csv_of(ids))

    def use_s3(self, settings):
        self.spec["pinotFSSpecs"] = [{"scheme": "s3", "configs": settings}]

    def run(self, *flags, status=0, options=None, **more_spec):
        """Returns what it printed."""
        file = self.folder / "job.yaml"
        file.write_text(json.dumps(self.spec | more_spec))
        result = run_command("LaunchDataIngestionJob", "-jobSpec", file, *flags, **(options or {}))
        assert result.returncode == status, result.stdout
        assert SECRET_KEY not in result.stdout
        return result.stdout
