"""TLS, users and permissions, on a cluster; and what keeps a standalone from being open."""

import json
import re
import socket
from contextlib import closing
from urllib.parse import urlencode

import pytest

from tests.e2e import star
from tests.harness.cluster import Cluster, Node
from tests.harness.gamay import Gamay, run_command
from tests.harness.network import HOST, Endpoint, free_ports
from tests.harness.security import Security, as_user, basic, make_certificate, password_of
from tests.harness.waiting import wait_for

KAFKA_PASSWORD = "the-kafka-password"
PERMISSIONS = {
    "nobody": {},
    "watcher": {"monitor": True},
    "reader": {"read": ["open*"]},
    "writer": {"write": ["open"]},
    "owner": {"manage": ["open*"]},
    "stranger": {"manage": ["other"]},
    "vault_reader": {"read": ["vault"]},
    "vault_writer": {"write": ["vault"]},
    "vault_owner": {"manage": ["vault"]},
}
# For each need, those who come nearest to having it on the table `vault`, or on the cluster.
LACKING = {
    "describe": ["nobody", "stranger"],
    "read": ["watcher", "stranger", "vault_writer"],
    "write": ["watcher", "stranger", "vault_reader"],
    "manage": ["watcher", "stranger", "vault_reader", "vault_writer"],
    "monitor": ["nobody", "vault_owner"],
    "admin": ["watcher", "vault_owner"],
}
OPEN_PATHS = {"/", "/console.js", "/console.css", "/openapi.yaml"}
OPEN_PATHS |= {"/health", "/health/liveness", "/health/readiness"}


@pytest.fixture(scope="module")
def security(tmp_path_factory):
    return Security(tmp_path_factory.mktemp("security"), **PERMISSIONS)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, zookeeper, security):
    folder = tmp_path_factory.mktemp("secured")
    with Cluster(
        folder,
        zookeeper.port,
        servers=2,
        node_flags=security.node_flags,
        connect=security.connect,
        query_flags=["--drain-ms", "0"],
        broker_flags=["--slow-query-ms", "1"],
    ) as nodes:
        for name in ("open", "vault"):
            nodes.rows(
                f"CREATE TABLE {name} (id INT PRIMARY KEY, pin STRING) WITH (isDimTable = true)"
            )
            nodes.add_segment(name, [{"id": 1, "pin": f"{name}-pin"}])
        nodes.rows(f"""
            CREATE TABLE vault_REALTIME_source (ts TIMESTAMP) WITH (
              streamType = 'kafka', stream.kafka.topic.name = 't',
              stream.kafka.broker.list = '{HOST}:{free_ports(1)[0]}',
              stream.kafka.decoder.class.name =
                'org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder',
              tableIndexConfig.streamConfigs."security.protocol" = 'SASL_PLAINTEXT',
              tableIndexConfig.streamConfigs."sasl.mechanism" = 'PLAIN',
              tableIndexConfig.streamConfigs."sasl.jaas.config" =
                'org.apache.kafka.common.security.plain.PlainLoginModule required
                 username="u" password="{KAFKA_PASSWORD}";')""")
        nodes.rows("CREATE VIEW open_window AS SELECT pin FROM vault")
        nodes.rows("CREATE VIEW open_view AS SELECT pin FROM open")
        nodes.controller.call("POST", "/schemas", schema_of("open_union"))
        nodes.controller.call("POST", "/logicalTables", logical_table("open_union"))
        yield nodes


def schema_of(name):
    return {"schemaName": name, "dimensionFieldSpecs": [{"name": "pin", "dataType": "STRING"}]}


def logical_table(name):
    parts = {"open_OFFLINE": {}, "vault_OFFLINE": {}}
    return {
        "tableName": name,
        "physicalTableConfigMap": parts,
        "refOfflineTableName": "open_OFFLINE",
        "brokerTenant": "DefaultTenant",
    }


def ask(endpoint, user, sql, path="/query/sql"):
    return endpoint.send("POST", path, {"sql": sql}, headers=as_user(user))


def request_about(route, table):
    """The path and body of a request that is sound enough to reach the check of its table."""
    path = re.sub(r"\{(table|schema|view)\}", table, route["path"])
    path = re.sub(r"\{\w+\}", "x", path.replace("{type}", "MergeRollupTask"))
    path += "?" + urlencode({"tableName": table, "tableNameWithType": f"{table}_OFFLINE"})
    return path, None if route["method"] == "GET" else {}


def each_route(cluster):
    for node in (cluster.follower(), cluster.brokers[0], cluster.servers[0], cluster.minions[0]):
        for route in node.endpoint.call("GET", "/routes"):
            yield node, route


def test_every_route_refuses_a_missing_wrong_or_weak_credential(cluster, security):
    wrong = [{}, {"Authorization": "Bearer gamay_guess"}, {"Authorization": "Basic !"}]
    open_paths, count = set(), 0
    for node, route in each_route(cluster):
        path, body = request_about(route, "vault")
        with closing(Endpoint(node.port, security.tls)) as port:
            if route["needs"] == "nothing":
                assert port.send(route["method"], path).status == 200, route
                open_paths.add(route["path"])
                continue
            for headers in [*wrong, basic("admin", "guess")] if count % 10 == 0 else wrong:
                reply = port.send(route["method"], path, body, headers=headers)
                assert (reply.status, route) == (401, route)
                assert reply.headers["WWW-Authenticate"].startswith("Basic")
            for user in LACKING.get(route["needs"], []):
                reply = port.send(route["method"], path, body, headers=as_user(user))
                assert (reply.status, route, user) == (403, route, user)
        count += 1
    assert open_paths == OPEN_PATHS
    assert count > 150
    assert cluster.rows("SELECT pin FROM vault") == [["vault-pin"]]


def test_routes_that_need_only_a_login_show_nothing_of_others(cluster):
    cursor = cluster.broker.call(
        "POST", "/query/sql?getCursor=true", {"sql": "SELECT pin FROM vault"}
    )
    for node, route in each_route(cluster):
        if route["needs"] == "login" and route["method"] == "GET":
            path = re.sub(r"\{\w+\}", cursor["requestId"], route["path"])
            reply = node.endpoint.send("GET", f"{path}?sql=SHOW+TABLES", headers=as_user("reader"))
            assert b"vault" not in reply.body, route
    stored = f"/responseStore/{cursor['requestId']}"
    assert cluster.broker.send("DELETE", stored, headers=as_user("reader")).status == 403
    assert cluster.broker.call("GET", f"{stored}/results")["resultTable"]["rows"] == [["vault-pin"]]
    assert cluster.controller.call("GET", "/tables", headers=as_user("reader")) == {
        "tables": ["open"]
    }


def test_a_table_that_a_body_names_is_checked_too(cluster):
    config = {"tableName": "vault", "tableType": "OFFLINE"}
    borrowing = {
        "tableName": "open2",
        "tableType": "OFFLINE",
        "segmentsConfig": {"schemaName": "vault"},
    }
    bundle = {"tableName": "vault", "schema": schema_of("vault"), "offline": config}
    for path, body in [
        ("/schemas?force=true", schema_of("vault")),
        ("/schemas", schema_of("default.vault")),
        ("/tables", config),
        ("/tables/validate", config),
        ("/tables", borrowing),
        ("/tableConfigs", bundle),
        ("/logicalTables", logical_table("open_more")),
        ("/tasks/execute", {"taskType": "PurgeTask", "tableName": "vault"}),
    ]:
        assert (
            cluster.follower().endpoint.send("POST", path, body, headers=as_user("owner")).status
            == 403
        ), path
    purge = {"taskType": "PurgeTask", "tableName": "open"}
    assert (
        cluster.controller.send("POST", "/tasks/execute", purge, headers=as_user("writer")).status
        == 403
    )
    cluster.follower().endpoint.call(
        "POST", "/schemas", schema_of("open_new"), headers=as_user("owner")
    )


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM vault",
        "SELECT * FROM VAULT_offline LIMIT 0",
        "SELECT * FROM default.vault",
        "SELECT * FROM no_such_table",
        "SELECT open.pin FROM open JOIN vault USING (id)",
        "SELECT pin FROM open WHERE EXISTS (SELECT 1 FROM vault)",
        "WITH open AS (SELECT * FROM vault) SELECT * FROM open",
        "SELECT LOOKUP('vault', 'pin', 'id', id) FROM open",
        "SELECT * FROM open_window",
        "SELECT * FROM open_union",
        "EXPLAIN SELECT * FROM vault",
        "DESCRIBE vault",
        "SHOW CREATE TABLE vault",
        "SELECT * FROM system.nodes",
        "CREATE VIEW open_leak AS SELECT * FROM vault",
        "CREATE MATERIALIZED VIEW open_leak AS SELECT pin FROM vault",
        "CREATE TABLE elsewhere (a INT)",
        """CREATE TABLE open_facts (id INT) WITH (associatedColumns =
             JSON '[{"table": "vault", "column": "pin", "on": {"id": "id"}}]')""",
        "DROP TABLE vault",
    ],
)
def test_sql_cannot_reach_a_forbidden_table(cluster, sql):
    if sql.startswith("SELECT"):
        cluster.query(sql)  # Leaves its plan in the cache.
    for reply in (ask(cluster.broker, "owner", sql), ask(cluster.controller, "owner", sql, "/sql")):
        assert (reply.status, reply.json()["exceptions"][0]["errorCode"]) == (403, 180)
        assert b"vault-pin" not in reply.body


def test_sql_reaches_what_is_permitted(cluster):
    def rows(user, sql):
        return ask(cluster.controller, user, sql, "/sql").json()["resultTable"]["rows"]

    assert rows("reader", "SELECT * FROM open_view JOIN open USING (pin)") == [["open-pin", 1]]
    assert ask(cluster.broker, "writer", "SELECT * FROM open").status == 403
    assert ask(cluster.broker, "reader", "DROP TABLE open").status == 403
    for table in (
        "tables",
        "columns",
        "segments",
        "indexes",
        "consumers",
        "rejected_rows",
        "tasks",
    ):
        assert "vault" not in str(rows("reader", f"SELECT * FROM system.{table} LIMIT 999")), table
    assert rows("reader", "SELECT DISTINCT user_name FROM system.queries") == [["reader"]]
    assert ["admin"] in rows("watcher", "SELECT DISTINCT user_name FROM system.queries")


def test_a_materialized_view_shows_no_more_than_its_tables_would(cluster):
    cluster.rows("CREATE TABLE open_sales (id INT)")
    cluster.add_segment("open_sales", [{"id": 1}] * 100)
    query = "SELECT pin, SUM(s.id * 2) AS n FROM open_sales s JOIN vault USING (id) GROUP BY pin"
    star.materialize(cluster, "open_pins", query)
    [storage] = star.storage_tables(cluster)
    for sql in (
        query,
        "SELECT * FROM open_pins",
        f"SELECT * FROM {storage}",
        "REFRESH MATERIALIZED VIEW open_pins",
    ):
        assert ask(cluster.broker, "owner", sql).status == 403, sql
    assert (
        ask(cluster.broker, "owner", "SHOW MATERIALIZED VIEWS").json()["resultTable"]["rows"] == []
    )

    permitted = "SET dialect = 'standard'; SELECT SUM(id * 2) FROM open_sales"
    response = ask(cluster.broker, "reader", permitted).json()
    assert (response["resultTable"]["rows"], response["viewsQueried"]) == ([[200]], ["open_pins"])
    assert "vault" not in str(response)
    explained = ask(cluster.broker, "reader", permitted.replace("SELECT", "EXPLAIN SELECT"))
    assert b"vault" not in explained.body
    cluster.rows("DROP MATERIALIZED VIEW open_pins")
    cluster.rows("DROP TABLE open_sales")


def test_a_change_to_the_users_needs_no_restart(cluster, security):
    def status():
        return ask(cluster.broker, "nobody", "SELECT * FROM open").status

    security.users["nobody"]["read"] = ["open"]
    security.write_users()
    wait_for("the grant", lambda: status() == 200)
    security.users_file.write_text("nobody: {password: in the clear}")
    wait_for("the warning", lambda: status() == 200 and "users stay" in cluster.brokers[0].log())
    assert "in the clear" not in cluster.brokers[0].log()
    del security.users["nobody"]["read"]
    security.write_users()
    wait_for("its end", lambda: status() == 403)


def test_no_secret_is_in_a_reply_or_a_log(cluster, security):
    table = "vault_REALTIME_source"
    texts = [str(cluster.query(f"SHOW CREATE TABLE {table}"))]
    assert "*****" in texts[0]
    texts.append(str(cluster.query(f"CREATE TABLE x (a INT) WITH (a = 1 '{KAFKA_PASSWORD}')")))
    for node, route in each_route(cluster):
        # These would wait for the Kafka that is not there.
        waits = re.search(r"/(status|consumingSegmentsInfo|metrics|debug/tables)\b", route["path"])
        if route["method"] == "GET" and not (waits and node is cluster.follower()):
            reply = node.endpoint.send("GET", request_about(route, table)[0])
            texts.append(str(reply.headers) + reply.body.decode(errors="replace"))
    texts.append(str(cluster.rows("SELECT * FROM system.queries LIMIT 2000")))
    everything = "\n".join([*texts, *(node.log() for node in cluster.nodes)])
    assert [each for each in [*security.secrets(), KAFKA_PASSWORD] if each in everything] == []
    assert 'request denied method="GET"' in cluster.follower().log()


def test_every_port_speaks_only_tls(cluster):
    for node in cluster.nodes:
        with closing(Endpoint(node.port)) as plain:
            reply = plain.send("GET", "/health")
        assert (reply.status, "https://" in reply.json()["error"]) == (400, True)


def test_a_large_result_crosses_tls_whole(cluster):
    cluster.rows("CREATE TABLE many (n LONG)")
    for part in range(2):
        cluster.add_segment("many", [{"n": 2 * n + part} for n in range(200_000)])
    rows = cluster.rows(
        "SELECT n, 'some padding' FROM many ORDER BY n", "dialect=standard;timeoutMs=60000"
    )
    assert [row[0] for row in rows] == list(range(400_000))


def test_a_stranger_cannot_make_calls(cluster, security):
    server = cluster.servers[0]
    for opening in (b"\x89GAMAY\x01\x00" + bytes(64), b"\x89GAMAY\x01\x40" + bytes(64)):
        with (
            socket.create_connection((HOST, server.port), timeout=60) as raw,
            security.tls.wrap_socket(raw, server_hostname=HOST) as connection,
        ):
            connection.sendall(opening)
            received = b"".join(iter(lambda: connection.recv(4096), b""))
        assert len(received) <= 40  # At most a greeting's opening, with no proof.
    wait_for(
        "the causes", lambda: re.search(r"(?s)no cluster secret.*another cluster", server.log())
    )


@pytest.mark.parametrize("fault", ["secret", "authority"])
def test_a_node_that_trusts_or_knows_otherwise_gets_no_rows(cluster, security, tmp_path, fault):
    flags = list(cluster.flags)
    if fault == "secret":
        (tmp_path / "secret").write_text("another secret, and just as long as the first")
        flags[flags.index("--cluster-secret-file") + 1] = str(tmp_path / "secret")
    else:
        flags[flags.index("--tls-ca") + 1] = str(make_certificate(tmp_path)[0])
    with Node(tmp_path, "broker", free_ports(1)[0], *flags, connect=security.connect) as broker:
        body = {"sql": "SELECT pin FROM vault", "queryOptions": "timeoutMs=500"}
        assert "resultTable" not in broker.endpoint.call("POST", "/query/sql", body)


def test_zookeeper_is_closed_to_others_even_if_it_was_open(tmp_path, zookeeper):
    def controller(*flags):
        place = [
            "--zk",
            f"{HOST}:{zookeeper.port}",
            "--cluster",
            "closing",
            "--port",
            free_ports(1)[0],
        ]
        return run_command("controller", "--data-dir", tmp_path / "other", *place, *flags)

    login = tmp_path / "login"
    login.write_text("gamay:right")
    flags = ["--zk", f"{HOST}:{zookeeper.port}", "--cluster", "closing"]
    port = free_ports(1)[0]
    with Node(tmp_path, "controller", port, *flags) as node:
        node.endpoint.call("POST", "/schemas", schema_of("kept"))
    with Node(tmp_path, "controller", port, *flags, "--zk-auth-file", str(login)) as node:
        assert node.endpoint.call("GET", "/schemas") == ["kept"]
    login.write_text("gamay:wrong")
    for refused in (controller(), controller("--zk-auth-file", login)):
        assert (refused.returncode, "--zk-auth-file" in refused.stdout) == (4, True)


def test_the_commands_take_credentials_and_an_authority(cluster, security):
    def count(**variables):
        environment = {"GAMAY_BROKER": cluster.broker.url} | variables
        done = run_command(
            "sql", "SELECT COUNT(*) FROM open", "--format", "csv", environment=environment
        )
        return done.returncode, done.stdout

    trusting = {"GAMAY_CA_FILE": str(security.certificate)}
    assert count(**trusting, GAMAY_TOKEN=security.token) == (0, "COUNT(*)\n1\n")
    assert count(**trusting, GAMAY_USER="reader", GAMAY_PASSWORD=password_of("reader"))[0] == 0
    assert count(**trusting, GAMAY_USER="writer", GAMAY_PASSWORD=password_of("writer"))[0] == 4
    assert count(**trusting)[0] == 4
    assert "not trusted" in count(GAMAY_TOKEN=security.token)[1]
    by_name = cluster.broker.url.replace(HOST, "localhost")
    assert "hostname mismatch" in count(**trusting, GAMAY_BROKER=by_name)[1]


def test_a_page_of_another_origin_cannot_drive_it(tmp_path):
    friend = "https://app.example"
    with Gamay(tmp_path, "--allow-origin", friend) as gamay:

        def create(name, **headers):
            headers = {key.replace("_", "-"): value for key, value in headers.items()}
            return gamay.controller.send(
                "POST", "/sql", {"sql": f"CREATE TABLE {name} (a INT)"}, headers=headers
            )

        rebound = f"page.example:{gamay.controller.port}"
        assert create("a", Origin="https://page.example").status == 403
        assert create("a", Origin="null").status == 403
        assert create("a", Origin=gamay.broker.url).status == 403
        assert create("a", Origin=f"http://{rebound}", Host=rebound).status == 403
        assert gamay.controller.send("GET", "/tables", headers={"Host": rebound}).status == 403
        image = {"Sec-Fetch-Site": "cross-site"}
        assert gamay.controller.send("GET", "/periodictask/run", headers=image).status == 403
        assert gamay.controller.send("GET", "/sql?sql=CREATE+TABLE+a+(a+INT)").status == 400
        assert gamay.rows("SHOW TABLES") == []

        assert create("own", Origin=gamay.controller.url).status == 200
        assert create("shared", Origin=friend).headers["Access-Control-Allow-Origin"] == friend
        preflight = gamay.broker.send("OPTIONS", "/query/sql", headers={"Origin": friend})
        assert "POST" in preflight.headers["Access-Control-Allow-Methods"]


def test_an_unsafe_or_half_given_setting_stops_the_start(tmp_path, security):
    def refusal(command, *flags):
        done = run_command(command, "--data-dir", tmp_path / "data", *flags)
        assert done.returncode == 1
        return done.stdout

    # No machine has this address, so nothing could listen there even without the guard.
    for command in ("standalone", "quickstart", "broker"):
        assert "--allow-unauthenticated" in refusal(command, "--host", "192.0.2.1")
    assert "--cluster-secret-file" in refusal("server", *security.user_flags)
    assert "--tls-key" in refusal("standalone", "--tls-cert", security.certificate)
    foreign_key = make_certificate(tmp_path)[1]
    assert "key" in refusal(
        "standalone", "--tls-cert", security.certificate, "--tls-key", foreign_key
    )


def test_requests_name_only_places_under_the_roots(tmp_path):
    for name in ("a", "b", "closed"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rows.csv").write_text("n\n1\n")
    roots = [tmp_path / "a", tmp_path / "b", "s3://open/inbox"]
    with Gamay(tmp_path, *(f"--file-root={root}" for root in roots)) as gamay:
        gamay.rows("CREATE TABLE t (n INT)")

        def ingest(uri, **config):
            config = json.dumps({"inputFormat": "csv"} | config)
            parameters = {
                "tableNameWithType": "t_OFFLINE",
                "batchConfigMapStr": config,
                "sourceURIStr": uri,
            }
            return gamay.controller.send("POST", f"/ingestFromURI?{urlencode(parameters)}").json()

        for folder in ("a", "b"):
            assert "Successfully" in ingest(f"{tmp_path}/{folder}/rows.csv")["status"]
        for uri in (
            f"{tmp_path}/a/../closed/rows.csv",
            "s3://open/other.csv",
            "s3://open/inbox/../x",
        ):
            assert "error" in ingest(uri)
        assert "--file-root" in ingest("s3://closed/inbox/a.csv")["error"]
        elsewhere = {"input.fs.prop.endpoint": gamay.broker.url}
        assert (
            "endpoint: this node may not" in ingest("s3://open/inbox/a.csv", **elsewhere)["error"]
        )
        refusal = gamay.query(f"""
            CREATE TABLE s (ts TIMESTAMP) WITH (
              streamType = 'kafka', stream.kafka.topic.name = 't',
              stream.kafka.broker.list = '{HOST}:1',
              stream.kafka.decoder.class.name =
                'org.apache.pinot.plugin.inputformat.protobuf.ProtoBufMessageDecoder',
              stream.kafka.decoder.prop.descriptorFile = '{tmp_path}/closed/rows.csv')""")
        assert "--file-root" in refusal["exceptions"][0]["message"]
        assert gamay.count("t") == 2
