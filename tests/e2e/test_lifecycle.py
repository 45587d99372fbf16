"""Retention, atomic replacement, and bringing back what was deleted."""

import json
import threading
import time
from contextlib import contextmanager

import pytest

from tests.e2e import events
from tests.e2e.events import event
from tests.harness.cluster import Cluster
from tests.harness.gamay import Client, json_lines, run_command
from tests.harness.network import Endpoint
from tests.harness.tables import local_stream, offline_config, realtime_config
from tests.harness.waiting import wait_for

RUN_RETENTION = "/periodictask/run?taskname=RetentionManager"
A_DAY = {"timeColumnName": "ts", "retentionTimeUnit": "DAYS", "retentionTimeValue": "1"}


def create(gamay, **segments_config):
    gamay.create_table(
        events.SCHEMA, offline_config("events") | {"segmentsConfig": segments_config}
    )


def segments(gamay, table="events"):
    [listing] = gamay.controller.call("GET", f"/segments/{table}")
    [names] = listing.values()
    return names


def deleted(gamay):
    listing = gamay.controller.call("GET", "/deleted/segments/events")["segments"]
    return [(each["cause"], each["totalDocs"]) for each in listing]


def files(gamay):
    return list(gamay.data_dir.glob("deep-store/*/*.seg"))


def assert_refused(reply, status, cause):
    assert (reply.status, cause in reply.json()["error"]) == (status, True), reply.body


@contextmanager
def polling(gamay):
    """Gives the set of all the answers that queries get meanwhile."""
    client, answers, done = Client(), set(), threading.Event()
    client.broker = Endpoint(gamay.broker.port)

    def poll():
        while not done.is_set():
            response = client.query("SELECT COUNT(*), SUM(id) FROM events")
            failure = response["exceptions"]
            answers.add(str(failure) if failure else tuple(response["resultTable"]["rows"][0]))

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        wait_for("a first answer", lambda: len(answers))
        yield answers
    finally:
        done.set()
        thread.join()
        client.broker.close()


def totals(ids):
    return len(ids), sum(ids)


def test_retention_warns_of_old_rows_and_deletes_them_when_it_runs(gamay):
    create(gamay, **A_DAY)
    reply = gamay.send_file("events", json_lines(map(event, range(10)))).json()
    assert "older than the table's retention" in reply["warnings"][-1]
    now = int(time.time() * 1000)
    gamay.add_segment("events", [event(10), event(11) | {"ts": now}])
    gamay.crash_and_restart()  # A start sweeps.
    call = gamay.controller.call
    events.assert_holds_exactly(gamay, range(12))

    assert call("GET", f"{RUN_RETENTION}&tableName=events")["segmentsDeleted"] == 1
    events.assert_holds_exactly(gamay, range(10, 12))
    assert deleted(gamay) == [("RETENTION", 10)]
    assert_refused(gamay.controller.send("GET", "/periodictask/run?taskname=x"), 404, "x")


def test_retention_leaves_a_stream_its_place_and_its_segments_can_return(gamay):
    config = realtime_config("events", "ts", local_stream(segment_rows=10))
    gamay.create_table(events.SCHEMA, config | {"segmentsConfig": A_DAY})
    gamay.append("events", map(event, range(35)))
    wait_for("three seals", lambda: gamay.segment_counts("events") == (3, 1))
    gamay.controller.call("GET", RUN_RETENTION)
    events.assert_holds_exactly(gamay, range(20, 35))

    gamay.crash_and_restart()
    gamay.append("events", map(event, range(35, 42)))
    events.assert_holds_exactly(gamay, range(20, 42))
    reply = gamay.controller.call("POST", "/deleted/segments/events_REALTIME/restore")
    assert len(reply["restored"]) == 2
    events.assert_holds_exactly(gamay, range(42))


def test_deleted_segments_come_back_unless_they_were_not_to_be_kept(gamay):
    create(gamay)
    for start in (0, 10, 20):
        gamay.add_segment("events", [event(i) for i in range(start, start + 10)])
    first, second, third = segments(gamay)
    assert_refused(
        gamay.controller.send("DELETE", f"/segments/events/{third}?retention=soon"), 400, "soon"
    )
    gamay.controller.call("DELETE", f"/segments/events/{third}?retention=0d")
    wait_for("its file to go", lambda: len(files(gamay)) == 2)
    gamay.controller.call("DELETE", "/segments/events_OFFLINE")
    gamay.crash_and_restart()
    assert (gamay.count("events"), deleted(gamay)) == (0, [("REQUEST", 10)] * 2)

    route = "/deleted/segments/events_OFFLINE/restore"
    assert_refused(gamay.controller.send("POST", f"{route}?segments={third}"), 404, third)
    assert gamay.controller.call("POST", f"{route}?segments={second}") == {"restored": [second]}
    events.assert_holds_exactly(gamay, range(10, 20))
    assert gamay.controller.call("POST", route) == {"restored": [first]}
    events.assert_holds_exactly(gamay, range(20))
    assert deleted(gamay) == []


def test_a_deleted_segment_does_not_come_back_under_a_schema_that_it_does_not_fit(gamay):
    create(gamay)
    gamay.add_segment("events", map(event, range(10)))
    call, route = gamay.controller.call, "/deleted/segments/events_OFFLINE/restore"
    call("DELETE", "/segments/events_OFFLINE")
    changed = events.SCHEMA | {"metricFieldSpecs": [{"name": "amount", "dataType": "DOUBLE"}]}
    call("PUT", "/schemas/events?force=true", changed)
    assert_refused(gamay.controller.send("POST", route), 503, "column amount is")
    assert (gamay.count("events"), deleted(gamay)) == (0, [("REQUEST", 10)])

    call("GET", RUN_RETENTION)  # It clears away the failed try.
    call("PUT", "/schemas/events?force=true", events.SCHEMA)
    call("POST", route)
    events.assert_holds_exactly(gamay, range(10))


def test_a_deleted_table_comes_back_with_its_schema_and_its_unsealed_rows(gamay):
    events.create_realtime(gamay, local_stream(segment_rows=10))
    gamay.append("events", map(event, range(25)))
    gamay.controller.call("DELETE", "/tableConfigs/events")
    gamay.crash_and_restart()
    send, call = gamay.controller.send, gamay.controller.call
    [kept] = call("GET", "/deleted/tables")["tables"]
    assert kept["expiresAtMs"] - kept["deletedAtMs"] == 7 * 86_400_000

    events.create_realtime(gamay, local_stream(segment_rows=10))
    assert gamay.count("events") == 0
    assert_refused(send("POST", "/deleted/tables/events/restore"), 409, "events_REALTIME")
    call("DELETE", "/tableConfigs/events?retention=0d")
    assert call("POST", "/deleted/tables/events/restore") == {"restored": ["events_REALTIME"]}
    gamay.append("events", map(event, range(25, 32)))
    events.assert_holds_exactly(gamay, range(32))

    call("DELETE", "/tables/events")
    call("POST", f"/deleted/tables/events/restore?id={kept['id']}")
    events.assert_holds_exactly(gamay, range(32))
    call("DELETE", "/tables/events")
    call("DELETE", "/deleted/tables/events")
    assert_refused(send("POST", "/deleted/tables/events/restore"), 404, "events")
    wait_for("its files to go", lambda: not files(gamay))


@pytest.fixture(params=["standalone", "cluster"])
def deployment(request, tmp_path):
    if request.param == "standalone":
        yield request.getfixturevalue("gamay")
        return
    with Cluster(tmp_path, request.getfixturevalue("zookeeper").port) as cluster:
        cluster.controller = cluster.follower().endpoint
        yield cluster


def test_a_query_sees_the_old_rows_or_the_new_through_a_swap_and_its_revert(deployment):
    gamay = deployment
    send, call = gamay.controller.send, gamay.controller.call
    create(gamay, replication="2")
    gamay.create_table(events.SCHEMA | {"schemaName": "source"}, offline_config("source"))
    for start in (0, 10, 20):
        gamay.add_segment("events", [event(i) for i in range(start, start + 10)])
        gamay.add_segment("source", [event(i) for i in range(100 + 2 * start, 120 + 2 * start)])
    old, new = segments(gamay), segments(gamay, "source")
    route = "/segments/events/{}ReplaceSegments?type=OFFLINE"
    assert_refused(send("POST", route.format("start"), {"segmentFrom": old}), 400, "segmentFrom")
    assert_refused(send("POST", route.format("start"), {"segmentsTo": [1]}), 400, "segmentsTo")

    with polling(gamay) as answers:
        started = call("POST", route.format("start"), {"segmentsFrom": old, "segmentsTo": new})
        swap = started["segmentLineageEntryId"]
        route += f"&segmentLineageEntryId={swap}"
        assert_refused(send("DELETE", f"/segments/events/{old[0]}"), 409, swap)
        for name in new:
            assert_refused(send("POST", route.format("end")), 409, name)
            archive = send("GET", f"/segments/source/{name}").body
            call("POST", "/v2/segments?tableName=events", archive)
        assert segments(gamay) == old
        call("POST", route.format("end"))
        events.assert_holds_exactly(gamay, range(100, 160))
        wait_for("the new rows to be seen", lambda: len(answers) > 1)
        entry = call("GET", "/segments/events/lineage?type=OFFLINE")["lineageEntries"][swap]
        assert [entry[key] for key in ("segmentsFrom", "segmentsTo")] == [old, new]
        assert entry["state"] == "COMPLETED"
        call("POST", route.format("revert"))
        events.assert_holds_exactly(gamay, range(30))
    assert answers == {totals(range(30)), totals(range(100, 160))}

    call("DELETE", "/tables/events")
    call("POST", "/deleted/tables/events/restore")
    events.assert_holds_exactly(gamay, range(30))


def test_a_consistent_push_replaces_the_whole_table_at_once(gamay, tmp_path):
    batch = {"segmentIngestionType": "REFRESH", "consistentDataPush": True}
    config = offline_config("events") | {"ingestionConfig": {"batchIngestionConfig": batch}}
    gamay.create_table(events.SCHEMA, config)

    def run_job(folder, job_type="SegmentCreationAndTarPush"):
        spec = {
            "jobType": job_type,
            "inputDirURI": str(folder),
            "outputDirURI": str(tmp_path / "out"),
            "recordReaderSpec": {"dataFormat": "json"},
            "tableSpec": {"tableName": "events"},
            "pinotClusterSpecs": [{"controllerURI": gamay.controller.url}],
        }
        (tmp_path / "job.yaml").write_text(json.dumps(spec))
        return run_command("LaunchDataIngestionJob", "-jobSpecFile", tmp_path / "job.yaml")

    def load(ids):
        folder = tmp_path / f"in{ids.start}"
        folder.mkdir()
        for start in ids[::10]:
            (folder / f"{start}.json").write_bytes(json_lines(map(event, range(start, start + 10))))
        result = run_job(folder)
        assert result.returncode == 0, result.stdout
        events.assert_holds_exactly(gamay, ids)

    loads = [range(30), range(100, 120), range(200, 240)]
    load(loads[0])
    with polling(gamay) as answers:
        for ids in loads[1:]:
            load(ids)
        gamay.controller.call("GET", RUN_RETENTION)
        wait_for("the first load to go", lambda: deleted(gamay) == [("REPLACED", 10)] * 3)
        assert "3 runs" in run_job(tmp_path, "SegmentTarPush").stdout
    assert answers <= set(map(totals, loads))
