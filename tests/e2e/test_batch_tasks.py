"""SegmentGenerationAndPushTask: a watched prefix, and jobs on the minions."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.e2e.loading import (
    FIRST_TIME,
    Job,
    assert_holds,
    create_table,
    csv_of,
    s3_settings,
    segments_of,
    totals,
)
from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay
from tests.harness.paths import SHARED
from tests.harness.s3 import KMS_KEY, SECRET_KEY
from tests.harness.tasks import describe, schedule, wait_for_task
from tests.harness.waiting import wait_for

TASK = "SegmentGenerationAndPushTask"
EXAMPLES = SHARED / "pinot-examples"


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("gamay")) as process:
        yield process
    assert SECRET_KEY not in process.log()


def watching(*maps, **more_tasks):
    return {
        "ingestionConfig": {"batchIngestionConfig": {"batchConfigMaps": maps}},
        "task": {"taskTypeConfigsMap": {TASK: {}, **more_tasks}},
    }


def input_keys(bucket):
    return {f"input.fs.prop.{name}": value for name, value in s3_settings(bucket).items()}


def run_task(gamay, table, state="COMPLETED", task_type=TASK):
    [task] = schedule(gamay, task_type, table)
    outcome = wait_for_task(gamay, task, state)
    assert SECRET_KEY not in json.dumps(outcome)
    return outcome


def parquet_of(ids):
    file = io.BytesIO()
    pq.write_table(pa.table({"id": list(ids), "ts": [FIRST_TIME + i for i in ids]}), file)
    return file.getvalue()


def test_a_thousand_files_load_once_though_the_minion_is_killed(tmp_path, zookeeper, bucket):
    file_count, rows_each = 1040, 5
    for number in range(file_count):
        ids = range(number * rows_each, (number + 1) * rows_each)
        kind, content = ("parquet", parquet_of(ids)) if number % 4 == 0 else ("csv", csv_of(ids))
        bucket.put(f"in/{number % 3}/{number}.{kind}", content)
    maps = [
        {"inputDirURI": f"{bucket.uri}/in", "inputFormat": kind}
        | {"includeFileNamePattern": f"glob:**/*.{kind}"}
        | input_keys(bucket)
        for kind in ["csv", "parquet"]
    ]
    with Cluster(tmp_path, zookeeper.port, controllers=1, servers=1) as cluster:
        table = create_table(cluster, **watching(*maps))
        [task] = schedule(cluster, TASK, table)
        [minion] = cluster.minions

        def is_midway():
            subtasks = describe(cluster, task)["subtaskCount"]
            assert subtasks["waiting"] > 0
            files = len(list(tmp_path.glob(f"deep-store/*/{table}*")))
            return subtasks["completed"] > 0 and subtasks["running"] > 0 and files % 10 > 0

        wait_for("the minion to be midway", lambda: minion.kill_if(is_midway))
        count, distinct, _ = totals(cluster, table)
        assert 0 < count == distinct < file_count * rows_each
        minion.start()
        outcome = wait_for_task(cluster, task)
        assert max(each["attempts"] for each in outcome["subtaskInfos"]) > 1
        assert_holds(cluster, table, range(file_count * rows_each))
        assert schedule(cluster, TASK, table) == []

        bucket.put("in/late.csv", csv_of([-1]))
        run_task(cluster, table)
        assert_holds(cluster, table, range(-1, file_count * rows_each))
        assert not any(SECRET_KEY in node.log() for node in cluster.nodes)


def test_a_deep_store_encrypts_what_it_is_asked_to(tmp_path, zookeeper, bucket):
    options = f"endpoint={bucket.endpoint}&serverSideEncryption=aws:kms&ssekmsKeyId={KMS_KEY}"
    store = f"{bucket.uri}/deep?{options}&roleArn=arn:aws:iam::123456789012:role/gamay"
    with Cluster(tmp_path, zookeeper.port, controllers=1, servers=1, deep_store=store) as cluster:
        table = create_table(cluster)
        assert cluster.send_file(table, csv_of([1]), "csv").status == 200
        assert_holds(cluster, table, [1])
        [copy] = cluster.servers[0].data_dir.rglob("*.seg")
    headers = bucket.headers_of(f"deep/{copy.parent.name}/{copy.name}")
    assert headers["x-amz-server-side-encryption"] == "aws:kms"


def test_a_bad_file_holds_up_no_other_and_loads_once_it_is_mended(gamay, tmp_path):
    (tmp_path / "a.csv").write_bytes(csv_of([1]))
    (tmp_path / "b.csv").write_bytes(csv_of([2]) + b"three,3\n")
    table = create_table(gamay, **watching({"inputDirURI": str(tmp_path), "inputFormat": "csv"}))
    for state in ["COMPLETED", "FAILED"]:
        [subtask] = run_task(gamay, table, state)["subtaskInfos"]
        assert "b.csv: line 3" in subtask["info"]
        assert_holds(gamay, table, [1])
    (tmp_path / "a.csv").write_bytes(csv_of([0, 1]))
    (tmp_path / "b.csv").write_bytes(csv_of([2, 3]))
    run_task(gamay, table)
    assert_holds(gamay, table, range(4))


def test_merged_files_are_not_loaded_again_by_a_job_or_the_task(gamay, tmp_path):
    merge = {"day.bucketTimePeriod": "1d", "day.bufferTimePeriod": "0s", "day.mergeType": "concat"}
    source = {"inputDirURI": str(tmp_path / "in"), "inputFormat": "csv"}
    table = create_table(gamay, **watching(source, MergeRollupTask=merge))
    job = Job(gamay, table, tmp_path)
    job.write("a.csv", [1, 2])
    job.write("b.csv", [3])
    job.run()
    assert schedule(gamay, TASK, table) == []
    run_task(gamay, table, task_type="MergeRollupTask")
    assert len(segments_of(gamay, table)) == 1

    job.write("a.csv", [1, 2])  # Only its time of change is new.
    assert schedule(gamay, TASK, table) == []
    job.write("c.csv", [4])
    assert "loaded before: 2" in job.run()
    assert_holds(gamay, table, [1, 2, 3, 4])

    job.write("a.csv", [0, 1, 2])
    job.write("d.csv", [5])
    assert "a.csv has changed" in job.run(status=1)
    assert_holds(gamay, table, [1, 2, 3, 4])
    assert "a.csv has changed" in json.dumps(run_task(gamay, table, "FAILED"))
    assert_holds(gamay, table, [1, 2, 3, 4, 5])

    gamay.controller.call("DELETE", f"/segments/{table}?type=OFFLINE")
    job.run()
    assert_holds(gamay, table, range(6))


def test_a_repeated_job_does_not_bring_purged_rows_back(gamay, tmp_path):
    purge = {"task": {"taskTypeConfigsMap": {"PurgeTask": {"predicate": "id = 2"}}}}
    table = create_table(gamay, **purge)
    job = Job(gamay, table, tmp_path)
    job.write("a.csv", [1, 2, 3])
    job.run()
    run_task(gamay, table, task_type="PurgeTask")
    assert "purged" in job.run()
    assert_holds(gamay, table, [1, 3])


def test_a_consistent_refresh_table_holds_just_what_its_folder_does(gamay, tmp_path):
    config = watching({"inputDirURI": str(tmp_path), "inputFormat": "csv"})
    batch = config["ingestionConfig"]["batchIngestionConfig"]
    batch |= {"segmentIngestionType": "REFRESH", "consistentDataPush": True}
    table = create_table(gamay, **config)
    for files in [{"a": [1], "b": [2], "c": [3]}, {"b": [2], "d": [4]}]:
        for old in tmp_path.iterdir():
            old.unlink()
        for name, ids in files.items():
            (tmp_path / name).write_bytes(csv_of(ids))
        run_task(gamay, table)
        assert_holds(gamay, table, [ids[0] for ids in files.values()])
        assert schedule(gamay, TASK, table) == []


def test_a_job_on_the_minions_is_all_or_nothing(gamay, bucket, tmp_path):
    table = create_table(gamay)
    job = Job(gamay, table, tmp_path)
    job.use_s3(s3_settings(bucket))
    job.spec["inputDirURI"] = f"{bucket.uri}/in"
    assert "no file under" in job.run("--on-minions", status=1)
    for number in range(60):
        bucket.put(f"in/{number}.csv", csv_of([number]))
    bucket.put("in/z.csv", b"id,ts\nsixty,1\n")
    assert "z.csv: line 2" in job.run("--on-minions", status=1)
    assert_holds(gamay, table, [])

    bucket.put("in/z.csv", csv_of([60]))
    job.run("--on-minions")
    assert "all 61 files were loaded before" in job.run("--on-minions")
    job.run()
    assert_holds(gamay, table, range(61))


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"{EXAMPLES} is absent")
def test_pinots_example_needs_only_another_address_and_credentials(gamay, bucket):
    for file in (EXAMPLES / "batch/airlineStats").rglob("*.avro"):
        bucket.put(str(file.relative_to(EXAMPLES)), file.read_bytes())
    folder = EXAMPLES / "minions/batch/airlineStats"
    text = (folder / "airlineStats_offline_table_config.json").read_text()
    config = json.loads(text.replace("my.s3.bucket", bucket.name))
    config["ingestionConfig"]["batchIngestionConfig"]["batchConfigMaps"][0] |= input_keys(bucket)
    gamay.create_table(json.loads((folder / "airlineStats_schema.json").read_text()), config)
    run_task(gamay, "airlineStats")
    assert gamay.count("airlineStats") == 9746
    assert SECRET_KEY not in json.dumps(gamay.controller.call("GET", "/tables/airlineStats"))
