"""The broker's routes, as docs/query-api.md describes them."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlencode

from tests.harness.gamay import Gamay
from tests.harness.network import HOST
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field


def post(gamay, path, body, headers=None):
    """Returns the status, the error code in the header, and the parsed body."""
    with closing(http.client.HTTPConnection(HOST, gamay.broker.port)) as connection:
        connection.request("POST", path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.getheader("X-Pinot-Error-Code"), json.load(reply)


def test_get_and_post_take_the_same_query(gamay):
    request = {"sql": "SELECT 'a&b' AS s", "queryOptions": "clientQueryId=mine;unknown=1"}
    got = gamay.broker.call("GET", f"/query/sql?{urlencode(request)}")
    status, code, posted = post(gamay, "/query/sql", json.dumps(request))
    assert (status, code) == (200, "-1")
    assert got["requestId"] != posted["requestId"]
    for response in (got, posted):
        assert response["resultTable"] == {
            "dataSchema": {"columnNames": ["s"], "columnDataTypes": ["STRING"]},
            "rows": [["a&b"]],
        }
        assert response["clientRequestId"] == "mine"
        assert response["numServersResponded"] >= response["numServersQueried"]


def test_the_route_and_then_the_options_choose_the_dialect(gamay):
    def is_multistage(route, sql, options=""):
        response = gamay.broker.call("POST", route, {"sql": sql, "queryOptions": options})
        assert response["exceptions"] == []
        return "stageStats" in response

    on, off = "useMultistageEngine=true", "useMultistageEngine=false"
    assert not is_multistage("/query/sql", "SELECT 1")
    assert is_multistage("/query", "SELECT 1")
    assert not is_multistage("/query", "SELECT 1", off)
    assert is_multistage("/query/sql", f"SELECT 1 OPTION({on})", off)
    assert not is_multistage("/query/sql", f"SET {off}; SELECT 1 OPTION({on})", on)


def test_a_failed_query_is_200_unless_the_client_asks(gamay):
    for sql, code, status in (("SELEC 1", 150, 400), ("SELECT * FROM absent", 190, 404)):
        body = json.dumps({"sql": sql})
        plain = post(gamay, "/query/sql", body)
        asked = post(gamay, "/query/sql", body, {"Pinot-Use-Http-Status-For-Errors": "true"})
        assert plain[:2] == (200, str(code))
        assert asked[:2] == (status, str(code))
        assert [error["errorCode"] for error in plain[2]["exceptions"]] == [code]
        assert "resultTable" not in plain[2]


def test_a_request_without_a_query_is_400(gamay):
    for body in (b"", b"SELECT 1", b'{"query": "SELECT 1"}', b'{"sql": "\xff"}'):
        assert post(gamay, "/query/sql", body)[:2] == (400, "100")
    assert gamay.broker.send("GET", "/query/sql").status == 400
    assert gamay.broker.send("DELETE", "/query/sql").status == 405


def test_rows_are_appended_once_for_each_key(gamay):
    schema = {"schemaName": "t", "dateTimeFieldSpecs": [time_field("ts")]}
    gamay.create_table(schema, realtime_config("t", "ts", local_stream(segment_rows=100)))
    lines = b'{"ts": 1700000000000}\n{oops\n'
    first, second = (post(gamay, "/ingest/t", lines, {"Idempotency-Key": "k"})[2] for _ in range(2))
    assert (first["accepted"], first["rejected"], first["repeated"]) == (1, 1, False)
    assert first["errors"][0]["line"] == 2
    assert second["repeated"]
    gamay.wait_for_count("t", 1)
    assert post(gamay, "/ingest/absent", lines)[0] == 404


def test_a_result_whose_text_outgrows_the_memory_budget_is_streamed_or_an_error(tmp_path):
    with Gamay(tmp_path, "--memory", "64M") as gamay:
        schema = {"schemaName": "t", "dimensionFieldSpecs": [{"name": "s", "dataType": "STRING"}]}
        gamay.create_table(schema, offline_config("t"))
        gamay.add_segment("t", [{"s": "\x01" * 100}] * 1000)  # Six bytes each, in JSON.
        sql = f"SELECT {', '.join(['s'] * 100)} FROM t LIMIT 1000"
        assert gamay.rows(sql, "timeoutMs=60000") == [["\x01" * 100] * 100] * 1000
        response = gamay.controller.call("POST", "/sql", {"sql": sql})
        [error] = response["exceptions"]
        assert (error["errorCode"], response["numRowsResultSet"]) == (245, 0)
        assert "too large to send" in error["message"]
        assert gamay.count("t") == 1000
