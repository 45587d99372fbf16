"""Minion tasks change how rows are kept, and never which rows a query sees."""

import json
import os
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from tests.e2e import events
from tests.harness.cluster import Cluster, frozen
from tests.harness.gamay import Client, Gamay, run_command
from tests.harness.kafka import Topic
from tests.harness.network import Endpoint
from tests.harness.paths import SHARED
from tests.harness.tables import kafka_stream, local_stream, offline_config, realtime_config
from tests.harness.tasks import describe, run_until_done, schedule, wait_for_task, with_tasks
from tests.harness.waiting import wait_for

MOVE, MERGE = "RealtimeToOfflineSegmentsTask", "MergeRollupTask"
HOUR, DAY = 3_600_000, 86_400_000
START = 19_000 * DAY
FUTURE = 40_000 * DAY
DAILY = {"1d.bucketTimePeriod": "1d", "1d.bufferTimePeriod": "1d"}
EXAMPLES = SHARED / "pinot-examples"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("tasks")) as process:
        yield process


def event(i, ts):
    return events.event(i) | {"ts": ts}


def create_offline(gamay, table, **tasks):
    config = with_tasks(offline_config(table), **tasks)
    config["segmentsConfig"]["timeColumnName"] = "ts"
    gamay.create_table(events.SCHEMA | {"schemaName": table}, config)
    return config


def create_hybrid(gamay, table, stream, move, **offline_tasks):
    create_offline(gamay, table, **offline_tasks)
    config = with_tasks(realtime_config(table, "ts", stream), **{MOVE: move})
    config["segmentsConfig"]["replacedSegmentsRetentionPeriod"] = "0s"
    gamay.controller.call("POST", "/tables", config)


def clear_replaced_segments(gamay):
    gamay.controller.call("GET", "/periodictask/run?taskname=RetentionManager")


def ids(gamay, table):
    return [i for [i] in gamay.rows(f"SELECT id FROM {table} ORDER BY id LIMIT 1000")]


def wait_until_sealed(gamay, table, row_count):
    def sealed_rows():
        return gamay.controller.call("GET", f"/tables/{table}_REALTIME/metadata")["numRows"]

    wait_for(f"{row_count} sealed rows", sealed_rows, lambda seen: seen >= row_count)


def execute(gamay, task_type, table, name=None, **settings):
    body = {"taskType": task_type, "tableName": table, "taskName": name, "taskConfigs": settings}
    return gamay.controller.send("POST", "/tasks/execute", body)


def test_a_late_event_stays_visible_and_moves_later(shared):
    create_hybrid(shared, "late", local_stream(segment_rows=2), {})
    times = [START, START + DAY, START + 2 * DAY, FUTURE]
    shared.append("late", [event(i, ts) for i, ts in enumerate(times)])
    wait_until_sealed(shared, "late", 4)
    run_until_done(shared, MOVE, "late")
    wait_for("the move", lambda: ids(shared, "late_REALTIME") == [3])
    assert ids(shared, "late_OFFLINE") == [0, 1, 2]

    shared.append("late", [event(4, START + HOUR)])
    assert ids(shared, "late") == [0, 1, 2, 3, 4]
    assert run_until_done(shared, MOVE, "late") == 0

    # The stream goes on from its place, though the records before its last sealed one are gone.
    clear_replaced_segments(shared)
    assert len(shared.controller.call("GET", "/deleted/segments/late")["segments"]) == 1
    shared.controller.call("POST", "/backups")
    shared.kill()
    shutil.rmtree(shared.data_dir / "metadata")
    assert run_command("restore", "--data-dir", shared.data_dir).returncode == 0
    shared.start()
    assert shared.controller.call("GET", f"/tasks/{MOVE}/tasks") == []
    shared.append("late", [event(5, START + 2 * HOUR), event(6, FUTURE)])
    wait_for("the late event", lambda: run_until_done(shared, MOVE, "late"))
    wait_for("the move", lambda: ids(shared, "late_REALTIME") == [3, 6])
    assert ids(shared, "late") == list(range(7))
    assert "timeBoundary" not in shared.query("SELECT * FROM late")


def test_pushed_segments_still_set_the_time_boundary(shared):
    create_hybrid(shared, "both", local_stream(segment_rows=2), {}, **{MERGE: DAILY})
    shared.add_segment("both", [event(day, START + day * DAY) for day in range(3)])
    shared.append("both", [event(10 + day, START + day * DAY) for day in range(1, 5)])
    wait_until_sealed(shared, "both", 4)

    def check():
        for options in ("", "accelerate=false", "useMultistageEngine=true"):
            found = shared.rows("SELECT id FROM both ORDER BY id", options)
            assert found == [[0], [1], [12], [13], [14]]
        hidden = shared.broker.call("GET", "/debug/timeBoundary/both")["hiddenRows"]
        assert hidden == {"OFFLINE": 1, "REALTIME": 1}

    check()
    run_until_done(shared, MOVE, "both")
    wait_for("the move", lambda: shared.count("both_OFFLINE") == 7)
    check()
    assert run_until_done(shared, MERGE, "both") == 1
    check()


def test_a_schedule_merges_by_itself_a_few_buckets_at_a_time(shared):
    config = create_offline(shared, "timed")
    for i in range(4):
        shared.add_segment("timed", [event(i, START + i // 2 * DAY)])
    settings = DAILY | {"schedule": "* * * * * ?", "tableMaxNumTasks": "1"}
    shared.controller.call("PUT", "/tables/timed", with_tasks(config, **{MERGE: settings}))
    wait_for("the merges", lambda: shared.segment_counts("timed") == (2, 0))
    assert ids(shared, "timed") == [0, 1, 2, 3]
    tasks = shared.controller.call("GET", f"/tasks/{MERGE}/timed_OFFLINE/debug")
    assert [task["subtaskCount"]["total"] for task in tasks.values()] == [1, 1]
    [timetable] = shared.controller.call("GET", f"/tasks/generator/timed/{MERGE}/debug")
    assert timetable["previousFireTime"] < timetable["nextFireTime"]

    shared.controller.call("DELETE", "/tables/timed")
    path = f"/tasks/{MERGE}/taskstates"
    wait_for("its tasks to go", lambda: not tasks.keys() & shared.controller.call("GET", path))


def test_purge_and_refresh_keep_names_and_places_in_the_stream(shared):
    schema = events.SCHEMA | {"schemaName": "purged"}
    config = realtime_config("purged", "ts", local_stream(segment_rows=3))
    shared.create_table(schema, config)
    shared.append("purged", [event(i, START) for i in range(7)])
    wait_until_sealed(shared, "purged", 6)
    names = shared.controller.call("GET", "/segments/purged")

    [task] = execute(shared, "PurgeTask", "purged", predicate="id < 4 OR id = 6").json().values()
    info = wait_for_task(shared, task)
    assert [each["info"] for each in info["subtaskInfos"]] == [
        "removed 3 of 3 rows",
        "removed 1 of 3 rows",
    ]
    assert "1 segments are not sealed yet" in info["warnings"][0]
    assert ids(shared, "purged") == [4, 5, 6]
    again = execute(shared, "PurgeTask", "purged", predicate="id < 4 OR id = 6")
    assert again.status == 400
    assert "1 segments are not sealed yet" in again.json()["error"]
    assert shared.controller.call("GET", "/segments/purged") == names

    config["tableIndexConfig"]["invertedIndexColumns"] = ["codes"]
    shared.controller.call("PUT", "/tables/purged", with_tasks(config, RefreshSegmentTask={}))
    wait_until_sealed(shared, "purged", 3)  # The change ends the consuming segment.
    [task] = schedule(shared, "RefreshSegmentTask", "purged")
    _, second, third = (each["info"] for each in wait_for_task(shared, task)["subtaskInfos"])
    assert second.startswith("rebuilt")
    assert third == "it was up to date"
    assert schedule(shared, "RefreshSegmentTask", "purged") == []
    shared.append("purged", [event(7, START)])
    assert ids(shared, "purged") == [4, 5, 6, 7]


def test_a_failed_task_says_why_and_changes_nothing(shared):
    create_offline(shared, "huge")
    for _ in range(2):
        shared.add_segment("huge", [event(1, START) | {"amount": 2**62}])
    settings = DAILY | {"1d.mergeType": "rollup", "my.secretKey": "hunter2"}
    task = f"Task_{MERGE}_sums"
    assert execute(shared, MERGE, "huge", "sums", **settings).json() == {"huge_OFFLINE": task}
    info = wait_for_task(shared, task, "FAILED")
    [subtask] = info["subtaskInfos"]
    assert (subtask["state"], subtask["attempts"]) == ("TASK_ERROR", 1)
    assert "amount overflows LONG" in subtask["info"]
    assert "my.secretKey is ignored" in info["warnings"][0]
    assert "hunter2" not in json.dumps(info) + shared.log()
    assert shared.segment_counts("huge") == (2, 0)

    def get(path):
        return shared.controller.call("GET", path)

    assert MERGE in get("/tasks/tasktypes")
    assert task in get(f"/tasks/{MERGE}/tasks")
    assert get(f"/tasks/{MERGE}/huge/state") == {task: "FAILED"}
    assert get(f"/tasks/{MERGE}/taskcounts")[task]["error"] == 1
    assert get(f"/tasks/subtask/{task}/state") == {f"{task}_0": "TASK_ERROR"}
    assert get(f"/tasks/task/{task}/config") == [subtask["taskConfig"]]

    assert execute(shared, MERGE, "huge", "sums", **settings).status == 409
    assert execute(shared, MERGE, "absent").status == 404
    assert execute(shared, "MergeTask", "huge").status == 404
    assert execute(shared, MERGE, "huge", "a/b", **settings).status == 400
    shared.controller.call("DELETE", f"/tasks/task/{task}")
    assert shared.controller.send("GET", f"/tasks/task/{task}/state").status == 404


def test_settings_are_checked_with_the_table(shared):
    config = create_offline(shared, "checked")

    def validate(**tasks):
        return shared.controller.send("POST", "/tables/validate", with_tasks(config, **tasks))

    refusal = validate(**{MERGE: DAILY | {"schedule": "0 61 * * * ?"}})
    assert refusal.status == 400
    assert f"{MERGE}.schedule: the minute must be" in refusal.json()["error"]
    misspelt = DAILY | {"1d.mergeTyp": "rollup", "amount.aggregationType": "max"}
    reasons = validate(MyTask={}, **{MERGE: misspelt}).json()
    assert reasons["unrecognizedProperties"] == {
        "/task/taskTypeConfigsMap/MyTask": {},
        f"/task/taskTypeConfigsMap/{MERGE}/1d.mergeTyp": "rollup",
        f"/task/taskTypeConfigsMap/{MERGE}/amount.aggregationType": "max",
    }


@pytest.mark.parametrize("task_type", [MOVE, MERGE, "PurgeTask"])
@pytest.mark.parametrize("keyed", [{"upsertConfig": {"mode": "FULL"}}, {"dedupConfig": {}}])
def test_tasks_that_would_leave_keys_wrong_are_refused(shared, task_type, keyed):
    schema = events.SCHEMA | {"schemaName": "keyed", "primaryKeyColumns": ["id"]}
    shared.controller.call("POST", "/schemas", schema)
    config = realtime_config("keyed", "ts", local_stream(segment_rows=2)) | keyed
    shared.controller.call("POST", "/tables/validate", config)
    refusal = shared.controller.send("POST", "/tables", with_tasks(config, **{task_type: {}}))
    assert f"{task_type}: it cannot run on a table with upserts" in refusal.json()["error"]


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"{EXAMPLES} is absent")
def test_the_github_events_example(shared, kafka):
    def read(name):
        path = EXAMPLES / f"minions/stream/githubEvents/githubEvents_{name}.json"
        return json.loads(path.read_text())

    topic = Topic(kafka.port, 1)
    [data] = (EXAMPLES / "stream/githubEvents/rawdata").iterdir()
    lines = data.read_bytes().splitlines()
    topic.produce((0, line) for line in lines)
    realtime = read("realtime_table_config")
    realtime["tableIndexConfig"]["streamConfigs"] |= {
        "stream.kafka.broker.list": topic.brokers,
        "stream.kafka.topic.name": topic.name,
    }
    shared.controller.call("POST", "/schemas", read("schema"))
    for config in (read("offline_table_config"), realtime):
        ignored = shared.controller.call("POST", "/tables", config)["unrecognizedProperties"]
        assert not [key for key in ignored if key.startswith("/task")]
    shared.wait_for_count("githubEvents", len(lines))

    def has_moved_and_merged():
        schedule(shared, MOVE, "githubEvents")
        schedule(shared, MERGE, "githubEvents")
        assert shared.count("githubEvents") == len(lines)
        is_moved = shared.count("githubEvents_OFFLINE") == len(lines) // 100 * 100
        return is_moved and shared.segment_counts("githubEvents_OFFLINE") == (1, 0)

    wait_for("one segment for the day", has_moved_and_merged)
    by_type = shared.rows("SELECT type, COUNT(*) FROM githubEvents GROUP BY type LIMIT 100")
    assert dict(by_type) == Counter(json.loads(line)["type"] for line in lines)


@contextmanager
def polled(cluster, sql, expected):
    """Every answer meanwhile must be the expected one."""
    client, is_over = Client(), threading.Event()
    client.broker = Endpoint(cluster.broker.port)

    def poll():
        count = 0
        while not is_over.wait(0.002):
            assert client.rows(sql, "timeoutMs=100000") == expected
            count += 1
        return count

    with closing(client.broker), ThreadPoolExecutor(1) as pool:
        answers = pool.submit(poll)
        try:
            yield
        finally:
            is_over.set()
        assert answers.result() > 0


def freeze_at_work(cluster, minion, task):
    """Stops it while it holds a lease on a subtask that it has not reported."""

    def is_caught():
        os.kill(minion.pid, signal.SIGSTOP)
        time.sleep(0.3)  # For a report that is on its way.
        info = describe(cluster, task)
        assert info["taskState"] != "COMPLETED"
        # A subtask that has been reported has a summary.
        held = [each for each in info["subtaskInfos"] if each["state"] == "RUNNING"]
        if any(not each["info"] for each in held):
            return True
        os.kill(minion.pid, signal.SIGCONT)
        return False

    wait_for("the minion to be at work", is_caught)


def test_counts_stay_exact_while_minions_die(tmp_path, zookeeper, kafka):
    days, rows_a_day = 20, 1000
    row_count = days * rows_a_day
    topic = Topic(kafka.port, 2)
    rows = [event(i, START + i * DAY // rows_a_day) for i in range(row_count)]
    topic.produce((i % 2, json.dumps(row).encode()) for i, row in enumerate(rows))
    totals = [[row_count, sum(range(row_count)), sum(row["amount"] for row in rows)]]

    with Cluster(tmp_path, zookeeper.port, servers=2, session_timeout_ms=4000) as cluster:
        stream = kafka_stream(topic.brokers, topic.name, segment_rows=rows_a_day // 2)
        merge = {"2d.bucketTimePeriod": "2d", "2d.bufferTimePeriod": "1d", "2d.mergeType": "rollup"}
        create_hybrid(cluster, "events", stream, {"bucketTimePeriod": "6h"}, **{MERGE: merge})
        cluster.wait_for_count("events", row_count)
        wait_until_sealed(cluster, "events", row_count)
        [minion] = cluster.minions

        with polled(cluster, "SELECT COUNT(*), SUM(id), SUM(amount) FROM events", totals):
            [move] = schedule(cluster, MOVE, "events")
            wait_for("the first rows to move", lambda: cluster.count("events_OFFLINE"))
            freeze_at_work(cluster, minion, move)
            minion.crash_and_restart()
            attempts = [each["attempts"] for each in wait_for_task(cluster, move)["subtaskInfos"]]
            assert max(attempts) > 1
            clear_replaced_segments(cluster)

            # This time it wakes, after another has done its work under a new leader.
            [merging] = schedule(cluster, MERGE, "events")
            freeze_at_work(cluster, minion, merging)
            with frozen(minion.pid):
                leader, cluster.controller = cluster.leader(), cluster.follower().endpoint
                leader.stop()
                cluster.add("minion")
                info = wait_for_task(cluster, merging)
            assert max(each["attempts"] for each in info["subtaskInfos"]) > 1
            cluster.wait_for_nodes([node for node in cluster.nodes if node is not leader])
            assert run_until_done(cluster, MERGE, "events") == 0

        assert cluster.count("events_REALTIME") == 0
        wait_for(
            "the broker to hear of the last swap",
            lambda: cluster.segment_counts("events_OFFLINE"),
            lambda seen: seen == (days // 2, 0),
        )
        topic.produce([(0, json.dumps(event(row_count, START)).encode())])
        cluster.wait_for_count("events", row_count + 1)
        events.assert_holds_exactly(cluster, range(row_count + 1))
