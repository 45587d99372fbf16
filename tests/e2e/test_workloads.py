"""Admission, quotas, runaway queries, disconnects and streaming, as docs/workloads.md has them."""

import http.client
import json
import socket
from contextlib import ExitStack, closing

import pytest

from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay, json_lines, run_command
from tests.harness.network import HOST
from tests.harness.tables import offline_config
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

FLAGS = ("--memory", "32M", "--spill-limit", "140M")
ONE_PLACE = ("--large-queries", "1", "--waiting-queries", "1")
PATIENT = "timeoutMs=120000"
ROWS = 50_000
WIDTH = 1000

# Its text alone is half again as large as the memory budget.
WIDE = f"SELECT id, rpad(name, {WIDTH}, 'x') FROM people LIMIT {ROWS}"
WIDE_ROWS = [[i, f"p{i}".ljust(WIDTH, "x")] for i in range(ROWS)]
# It fails at its very last row, which one thread reads last.
FAILING = f"SELECT rpad(name, {WIDTH}, 'x'), CAST(digits AS INT) FROM people LIMIT {ROWS}"
# Each row stands for 300^3 combinations, so this would keep a server busy for many minutes.
ENDLESS = "SELECT a, b, c, COUNT(*) FROM lists GROUP BY a, b, c"
# It outlasts the broker's first look at its client.
SLOW = "SELECT a, b, c, COUNT(*) FROM lists WHERE id = 0 GROUP BY a, b, c"
# These have billions of rows to send, and a hundred trillion to count.
TORRENT = f"SELECT rpad(a.name, {WIDTH}, 'x'), b.id FROM people a CROSS JOIN people b"
RUNAWAY = "SELECT MAX(a.id * b.id + c.id) FROM people a CROSS JOIN people b CROSS JOIN people c"
JOINS = "dialect=standard"


def schema(name, *fields, **settings):
    specs = [{"name": field, "dataType": kind} | settings for field, kind in fields]
    return {"schemaName": name, "dimensionFieldSpecs": specs}


def fill(client):
    people = schema("people", ("id", "INT"), ("name", "STRING"), ("digits", "STRING"))
    client.create_table(people, offline_config("people"))
    records = [{"id": i, "name": f"p{i}", "digits": str(i)} for i in range(ROWS)]
    records[-1]["digits"] = "none"
    client.add_segment("people", records)
    lists = schema("lists", *((name, "INT") for name in "abc"), singleValueField=False)
    lists["metricFieldSpecs"] = [{"name": "id", "dataType": "INT"}]
    client.create_table(lists, offline_config("lists"))
    sizes = [25] + [150] * 499
    client.add_segment(
        "lists", [dict.fromkeys("abc", [1, 2] * size) | {"id": i} for i, size in enumerate(sizes)]
    )
    client.wait_for_count("people", ROWS)
    client.wait_for_count("lists", 500)


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("workloads"), *FLAGS, *ONE_PLACE) as process:
        fill(process)
        yield process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, zookeeper):
    folder = tmp_path_factory.mktemp("workload-cluster")
    with Cluster(folder, zookeeper.port, controllers=1, servers=0, brokers=2) as nodes:
        nodes.add("server", *FLAGS)
        fill(nodes)
        yield nodes


def ask(endpoint, sql, options=PATIENT, path="/query/sql"):
    """Sends the query on a connection of its own, and reads nothing yet."""
    connection = http.client.HTTPConnection(HOST, endpoint.port, timeout=PATIENCE_SECONDS)
    connection.request("POST", path, json.dumps({"sql": sql, "queryOptions": options}))
    return closing(connection)


def ask_raw(endpoint, sql, options, version):
    body = json.dumps({"sql": sql, "queryOptions": options})
    head = f"POST /query/sql HTTP/{version}\r\nContent-Length: {len(body)}\r\n\r\n"
    client = socket.create_connection((HOST, endpoint.port), PATIENCE_SECONDS)
    client.sendall((head + body).encode())
    return client


def await_workload(endpoint, accept):
    return wait_for("the workload", lambda: endpoint.call("GET", "/debug/workload"), accept)


def await_rest(*endpoints):
    """Any query that is left would last for longer than this waits."""
    for endpoint in endpoints:
        keys = ("runningQueries", "memoryBytes", "spillBytes")
        wait_for(
            "the node to rest",
            lambda endpoint=endpoint: endpoint.call("GET", "/debug/workload"),
            lambda use, keys=keys: not any(use[key] for key in keys),
            patience=60,
        )


def test_a_large_result_streams_and_a_small_one_does_not(gamay):
    with ask(gamay.broker, WIDE) as connection:
        reply = connection.getresponse()
        assert reply.getheader("Transfer-Encoding") == "chunked"
        large = json.load(reply)
        connection.request("POST", "/query/sql", json.dumps({"sql": "SELECT id FROM people"}))
        reply = connection.getresponse()
        assert reply.getheader("Content-Length")
        small = json.load(reply)
    assert sorted(large["resultTable"]["rows"]) == WIDE_ROWS
    assert (large["numRowsResultSet"], large["exceptions"]) == (ROWS, [])
    assert list(large) == list(small)
    await_rest(gamay.broker)


def test_an_error_after_rows_breaks_the_response_off(gamay):
    options = f"{PATIENT};maxExecutionThreads=1"
    with (
        ask(gamay.broker, FAILING, options) as connection,
        pytest.raises(http.client.IncompleteRead) as broken,
    ):
        connection.getresponse().read()
    response = json.loads(broken.value.partial + b"}")
    assert [each["errorCode"] for each in response["exceptions"]] == [160]
    assert 0 < len(response["resultTable"]["rows"]) < ROWS

    # With no chunks to tell by, the JSON must.
    with ask_raw(gamay.broker, FAILING, options, "1.0") as old:
        text = old.makefile("rb").read().partition(b"\r\n\r\n")[2]
    assert json.loads(text + b"}")["partialResult"]
    await_rest(gamay.broker)


def test_the_command_line_prints_as_rows_come_and_owns_up_to_a_failure(gamay):
    command = ("sql", "--broker", gamay.broker.url, "--option", PATIENT)
    whole = run_command(*command, f"SELECT id, rpad(name, 60, '\"]\\') FROM people LIMIT {ROWS}")
    lines = whole.stdout.splitlines()
    assert (whole.returncode, len(lines)) == (0, ROWS + 3)
    assert sorted(int(line.split()[0]) for line in lines[2:-1]) == list(range(ROWS))
    assert lines[-1].startswith(f"({ROWS} rows")

    broken = run_command(*command, "--option", "maxExecutionThreads=1", FAILING)
    assert broken.returncode == 1
    assert "the result is incomplete after" in broken.stdout[-500:]
    assert "error 160" in broken.stdout[-500:]


def test_a_cursor_larger_than_memory_is_read_from_disk(gamay):
    first = gamay.query(WIDE, f"{PATIENT};getCursor=true;cursorNumRows=3001")
    path = f"/responseStore/{first['requestId']}"
    rows = first["resultTable"]["rows"]
    while len(rows) < ROWS:
        page = gamay.broker.call("GET", f"{path}/results?offset={len(rows)}&numRows=3001")
        rows += page["resultTable"]["rows"]
    assert sorted(rows) == WIDE_ROWS
    assert gamay.broker.call("GET", "/debug/workload")["spillBytes"] > 0
    assert gamay.broker.send("DELETE", path).status == 200
    await_rest(gamay.broker)


def test_a_client_that_stops_reading_is_dropped_at_the_deadline(gamay):
    with ask(gamay.broker, TORRENT, f"{JOINS};timeoutMs=1000") as connection:
        reply = connection.getresponse()
        await_rest(gamay.broker)
        # On a very busy machine, the deadline may come before the first rows.
        if reply.chunked:
            with pytest.raises(http.client.IncompleteRead):
                reply.read()
        else:
            assert json.load(reply)["exceptions"][0]["errorCode"] == 250


def test_a_runaway_cursor_ends_at_the_cursors_share_of_the_disk(gamay):
    [error] = gamay.query(TORRENT, f"{PATIENT};{JOINS};getCursor=true")["exceptions"]
    assert (error["errorCode"], "on disk, but cursors hold" in error["message"]) == (245, True)
    await_rest(gamay.broker)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize(("sql", "row_count"), [(SLOW, 8), (WIDE, ROWS)], ids=["slow", "large"])
def test_a_client_that_ends_only_its_sending_half_is_answered(gamay, version, sql, row_count):
    with ask_raw(gamay.broker, sql, PATIENT, version) as client:
        client.shutdown(socket.SHUT_WR)
        reply = http.client.HTTPResponse(client)
        reply.begin()
        response = json.load(reply)
    assert (len(response["resultTable"]["rows"]), response["exceptions"]) == (row_count, [])


def test_large_queries_past_their_bound_get_429_while_small_ones_run(gamay):
    with ask(gamay.broker, ENDLESS):
        await_workload(gamay.broker, lambda use: use["largeQueries"]["running"] == 1)
        with ask(gamay.broker, ENDLESS):
            await_workload(gamay.broker, lambda use: use["largeQueries"]["waiting"] == 1)
            with ask(gamay.broker, ENDLESS) as third:
                reply = third.getresponse()
                assert (reply.status, reply.getheader("Retry-After")) == (429, "1")
                assert json.load(reply)["exceptions"][0]["errorCode"] == 429
            assert gamay.count("people") == ROWS
        await_workload(gamay.broker, lambda use: use["largeQueries"]["waiting"] == 0)
    await_rest(gamay.broker)


def test_a_runaway_ends_with_its_cause_and_leaves_nothing(gamay):
    hungry = f"SELECT ARRAYAGG(rpad(name, {WIDTH}, 'x'), 'STRING') FROM people"
    with (
        ask(gamay.broker, RUNAWAY, f"{JOINS};timeoutMs=400") as slow,
        ask(gamay.broker, hungry) as large,
    ):
        for i in range(20):
            assert gamay.rows(f"SELECT name FROM people WHERE id = {i}") == [[f"p{i}"]]
        errors = [json.load(each.getresponse())["exceptions"][0] for each in (slow, large)]
    assert [error["errorCode"] for error in errors] == [250, 245]
    assert "--memory" in errors[1]["message"]
    await_rest(gamay.broker)


def test_a_client_that_leaves_the_controller_of_a_standalone_cancels_its_query(gamay):
    with ask(gamay.controller, ENDLESS, path="/sql"):
        await_workload(gamay.broker, lambda use: use["runningQueries"] > 0)
    await_rest(gamay.broker)


@pytest.mark.parametrize("sql", [ENDLESS, WIDE.replace(str(WIDTH), "2000")], ids=["waits", "reads"])
def test_a_client_that_leaves_cancels_its_query_on_every_node(cluster, sql):
    server = cluster.servers[0].endpoint
    with ask(cluster.broker, sql) as connection:
        if sql != ENDLESS:
            with connection.getresponse() as reply:
                assert reply.read(15) == b'{"resultTable":'
                await_workload(server, lambda use: use["runningQueries"] == 1)
        else:
            await_workload(server, lambda use: use["runningQueries"] == 1)
    await_rest(cluster.broker, server)


def test_relayed_queries_queue_as_others_do_and_end_when_their_clients_leave(cluster):
    """There are more than the 64 threads that other calls between nodes share."""
    brokers = [broker.endpoint for broker in cluster.brokers]

    def large_count():
        counts = (each.call("GET", "/debug/workload")["largeQueries"] for each in brokers)
        return sum(count["running"] + count["waiting"] for count in counts)

    with ExitStack() as clients:
        for _ in range(70):
            clients.enter_context(
                ask(cluster.controller, RUNAWAY, f"{PATIENT};{JOINS}", path="/sql")
            )
        wait_for("the queries to queue", large_count, lambda count: count == 70)
        small = cluster.controller.call("POST", "/sql", {"sql": "SELECT COUNT(*) FROM people"})
        assert small["resultTable"]["rows"] == [[ROWS]]
    await_rest(*brokers, cluster.servers[0].endpoint)


def test_a_burst_of_small_queries_is_answered_under_the_default_limits(cluster):
    server = cluster.servers[0]
    sql = "SELECT name FROM people WHERE id = {}"
    with ExitStack() as clients:
        connections = [
            clients.enter_context(ask(cluster.broker, sql.format(i))) for i in range(400)
        ]
        answers = [json.load(each.getresponse()) for each in connections]
    assert [each["resultTable"]["rows"] for each in answers] == [[[f"p{i}"]] for i in range(400)]
    await_rest(cluster.broker, server.endpoint)


def test_brokers_share_a_tables_quota(cluster):
    quota = {"quota": {"maxQueriesPerSecond": "0.001"}}
    cluster.create_table(schema("rare", ("id", "INT")), offline_config("rare") | quota)
    cluster.add_segment("rare", [{"id": 1}])
    request = {"sql": "SELECT id FROM rare"}
    for broker in cluster.brokers:
        first, second = (broker.endpoint.send("POST", "/query/sql", request) for _ in range(2))
        assert first.json()["resultTable"]["rows"] == [[1]]
        assert second.status == 429
        assert "allows this broker 0.0005 a second" in second.json()["exceptions"][0]["message"]
    assert cluster.controller.send("POST", "/sql", request).status == 429
    assert cluster.count("people") == ROWS


def test_a_load_past_the_storage_quota_is_refused(gamay):
    config = offline_config("tight") | {"quota": {"storage": "20K"}}
    gamay.create_table(schema("tight", ("id", "LONG")), config)
    gamay.add_segment("tight", [{"id": 1}])
    reply = gamay.send_file("tight", json_lines({"id": i**3} for i in range(20_000)))
    assert (reply.status, b"quota.storage" in reply.body) == (400, True)
    assert gamay.count("tight") == 1
