"""Each limit of docs/limits.md, just under and just over, on a server whose memory is capped."""

import gzip
import io
import json
import resource
import select
import socket
import struct
import time
from contextlib import ExitStack, contextmanager, suppress

import fastavro
import pytest

from tests.e2e.loading import segments_of
from tests.harness.gamay import Gamay, run_command
from tests.harness.network import HOST, free_ports
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

KIB, MIB = 1 << 10, 1 << 20
ADDED_BYTES_MAX = 5 << 30  # Thread stacks count too.


@contextmanager
def capped(folder, *flags):
    """The harness's patience caps the time."""
    with Gamay(folder, "--memory", "1G", *flags) as process:
        # Over what it has at its start, which under a sanitizer is terabytes of unused pages.
        cap = process.status_field("VmData") * KIB + ADDED_BYTES_MAX
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
        fields = [{"name": "n", "dataType": "LONG"}, {"name": "j", "dataType": "JSON"}]
        schema = {"dimensionFieldSpecs": fields, "dateTimeFieldSpecs": [time_field("ts")]}
        stream = local_stream(segment_rows=1000)
        process.create_table(schema | {"schemaName": "t"}, realtime_config("t", "ts", stream))
        process.create_table(schema | {"schemaName": "files"}, offline_config("files"))
        process.add_segment("files", [{"n": n, "ts": n} for n in range(101)])
        yield process


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with capped(tmp_path_factory.mktemp("limits")) as process:
        yield process


def fault_of(gamay, sql):
    errors = gamay.query(sql, "dialect=standard;timeoutMs=60000")["exceptions"]
    return errors[0]["message"] if errors else None


def rejection_of(gamay, message):
    reply = gamay.controller.call("POST", "/ingest/t", message)
    assert reply["accepted"] + reply["rejected"] == 1
    return reply["errors"][0]["cause"] if reply["rejected"] else None


def error_of(reply):
    return None if reply.status == 200 else reply.json()["error"]


# Each of these sends so much of something, and returns the refusal if there is one.
def sql_size(gamay, size):
    return fault_of(gamay, "SELECT 1".ljust(size))


def sql_nesting(gamay, levels):
    return fault_of(gamay, f"SELECT {'ABS(' * (levels - 1)}n{')' * (levels - 1)} FROM files")


def in_list(gamay, count):
    values = ",".join(str(n % 1000) for n in range(count))
    return fault_of(gamay, f"SELECT COUNT(*) FROM files WHERE n IN ({values})")


def regex_size(gamay, size):
    return fault_of(gamay, f"SELECT REGEXP_LIKE(j, '{'a' * size}') FROM files")


def json_regex_size(gamay, size):
    condition = f"""REGEXP_LIKE("$.a", ''[{"a" * (size - 2)}]'')"""
    return fault_of(gamay, f"SELECT n FROM files WHERE JSON_MATCH(j, '{condition}')")


def text_regex_size(gamay, size):
    return fault_of(gamay, f"SELECT n FROM files WHERE TEXT_MATCH(j, '/[{'a' * (size - 2)}]/')")


def result_rows(gamay, count):
    return fault_of(gamay, f"SELECT n FROM files LIMIT {count}")


def message_size(gamay, size):
    return rejection_of(gamay, b'{"ts": 1'.ljust(size - 1) + b"}")


def json_depth(gamay, levels):
    return rejection_of(gamay, b'{"ts": 1, "j": ' + b"[" * levels + b"1" + b"]" * levels + b"}")


def columns(gamay, count):
    fields = [{"name": f"c{n}", "dataType": "INT"} for n in range(count)]
    schema = {"schemaName": f"wide{count}", "dimensionFieldSpecs": fields}
    return error_of(gamay.controller.send("POST", "/schemas", schema))


def request_size(gamay, size):
    return error_of(gamay.broker.send("POST", "/query/sql", b'{"sql": "SELECT 1"}'.ljust(size)))


def upload_size(gamay, size):
    return error_of(gamay.controller.send("POST", "/ingest/t", b'{"ts": 1}'.ljust(size, b"\n")))


def decompressed_size(gamay, size):
    """One block, whose one record is a length of three bytes and a text."""
    schema = {"type": "record", "name": "R", "fields": [{"name": "j", "type": "string"}]}
    content = io.BytesIO()
    fastavro.writer(content, schema, [{"j": "a" * (size - 3)}], codec="deflate")
    return error_of(gamay.send_file("files", content.getvalue(), "avro"))


def archive_size(gamay, size):
    """A tar file may end in any number of zeros."""
    name = segments_of(gamay, "files")[0]
    tar = gzip.decompress(gamay.controller.send("GET", f"/segments/files/{name}").body)
    archive = gzip.compress(tar.ljust(size, b"\0"))
    return error_of(gamay.post_file("/v2/segments?tableName=files", "files.tar.gz", archive))


def header_size(gamay, size):
    start, end = b"GET /health?x=", b" HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    with socket.create_connection((HOST, gamay.broker.port), PATIENCE_SECONDS) as connection:
        connection.sendall(start.ljust(size - len(end), b"a") + end)
        reply = connection.makefile().read()
    return None if reply.startswith("HTTP/1.1 200") else reply


def listing(template, item):
    def send(gamay, count):
        return fault_of(gamay, template.format(", ".join(map(item.format, range(count)))))

    return pytest.param(send, 4096, "at most 4096", id=template)


def operators(gamay, count):
    """Columns of a hundred calls each, and one with the rest."""
    depths = [100] * (count // 100) + [count % 100]
    items = ", ".join("ABS(" * depth + "n" + ")" * depth for depth in depths)
    return fault_of(gamay, f"SELECT {items} FROM files")


def terms(gamay, count):
    """Calls of a thousand terms each, and columns for the rest. FALSE is one."""
    calls, rest = divmod(count - 1, 1000)
    items = [f"ARRAY[{','.join('n' * 999)}]"] * calls + ["n"] * rest
    return fault_of(gamay, f"SELECT {','.join(items)} FROM files WHERE FALSE")


def csv_row_size(gamay, size):
    return error_of(gamay.send_file("files", b"n,x\n" + b"1,".ljust(size, b"a") + b"\n", "csv"))


def json_row_size(gamay, size):
    return error_of(gamay.send_file("files", b'{"n": 1'.ljust(size - 1) + b"}\n"))


def schema_with(tags):
    field = {"name": "n", "dataType": "INT"}
    return json.dumps({"schemaName": "tagged", "dimensionFieldSpecs": [field], "tags": tags})


def config_size(gamay, size):
    return error_of(gamay.controller.send("POST", "/schemas", schema_with([]).ljust(size).encode()))


def config_depth(gamay, levels):
    tags = '"[{\\'  # Brackets in a text do not count.
    for _ in range(levels - 1):
        tags = [tags]
    return error_of(gamay.controller.send("POST", "/schemas", schema_with(tags).encode()))


def joins(gamay, count):
    tables = " ".join(f"JOIN files f{n} ON f{n}.n = f.n" for n in range(count))
    return fault_of(gamay, f"EXPLAIN SELECT COUNT(*) FROM files f {tables}")


def queries(gamay, count):
    return fault_of(gamay, " UNION ALL ".join(["SELECT 1"] * count))


def query_nesting(gamay, levels):
    return fault_of(gamay, "SELECT n FROM (" * (levels - 1) + "SELECT 1 n" + ") t" * (levels - 1))


def search_terms(gamay, count):
    words = " OR ".join(f"w{n}" for n in range(count))
    return fault_of(gamay, f"SELECT n FROM files WHERE TEXT_MATCH(j, '{words}')")


def search_nesting(gamay, levels):
    query = "(" * levels + "w" + ")" * levels
    return fault_of(gamay, f"SELECT n FROM files WHERE TEXT_MATCH(j, '{query}')")


@pytest.mark.parametrize(
    ("send", "most", "words"),
    [
        (sql_size, 4 * MIB, "4 MiB, the limit set by --max-sql-size"),
        (sql_nesting, 256, "256 levels deep, a fixed limit"),
        (in_list, 450_000, "450000, the limit set by --max-in-list"),
        (regex_size, 256 * KIB, "256 KiB, the limit set by --max-regex-size"),
        (json_regex_size, 256 * KIB, "256 KiB, the limit set by --max-regex-size"),
        (text_regex_size, 256 * KIB, "256 KiB, the limit set by --max-regex-size"),
        (message_size, 64 * MIB, "64 MiB, the limit set by --max-message-size"),
        (json_depth, 1023, "1023 levels deep, a fixed limit"),
        (columns, 10_000, "10000, the limit set by --max-columns"),
        (header_size, 256 * KIB, "exceed 262144 bytes"),
        listing("SELECT {} FROM files", "n + {}"),
        listing("SELECT COUNT(*) FROM files GROUP BY {}", "n + {}"),
        listing("SELECT n FROM files ORDER BY {}", "n + {}"),
        listing("SELECT ARRAY[{}] FROM files", "MAX(n + {})"),
        (operators, 50_000, "more than 50000 operators"),
        (terms, 1_000_000, "more than 1000000 terms"),
        (csv_row_size, 64 * MIB, "64 MiB"),
        (json_row_size, 64 * MIB, "64 MiB"),
        (config_size, 8 * MIB, "at most 8 MiB"),
        (config_depth, 32, "more than 32 deep"),
        (joins, 256, "256"),
        (queries, 2048, "2048"),
        (query_nesting, 64, "64"),
        (search_terms, 1024, "1024"),
        (search_nesting, 64, "64"),
    ],
)
def test_a_default_limit(gamay, send, most, words):
    assert words in send(gamay, most + 1)
    assert send(gamay, most) is None


@pytest.mark.parametrize(
    ("send", "flag", "most"),
    [
        (request_size, "--max-request-size", 100_000),
        (upload_size, "--max-upload-size", 100_000),
        (message_size, "--max-message-size", 1000),
        (decompressed_size, "--max-decompressed-size", 100_000),
        (archive_size, "--max-archive-size", 100_000),
        (columns, "--max-columns", 10_001),
        (sql_size, "--max-sql-size", 5_000_000),
        (in_list, "--max-in-list", 10),
        (regex_size, "--max-regex-size", 10),
        (result_rows, "--max-result-rows", 100),
    ],
)
def test_a_limit_that_is_set(tmp_path, send, flag, most):
    with capped(tmp_path, flag, str(most)) as gamay:
        refusal = send(gamay, most + 1)
        assert f"over {most}" in refusal
        assert flag in refusal
        assert send(gamay, most) is None


def test_a_lower_limit_takes_nothing_that_was_accepted(tmp_path):
    with capped(tmp_path) as gamay:
        assert (message_size(gamay, 2000), columns(gamay, 20)) == (None, None)
    with Gamay(tmp_path, "--max-message-size", "100", "--max-columns", "2") as gamay:
        gamay.wait_for_count("t", 1)
        assert len(gamay.controller.call("GET", "/schemas/wide20")["dimensionFieldSpecs"]) == 20


@pytest.mark.parametrize("value", ["0", "17M", "much"])
def test_a_setting_out_of_bounds_is_refused(tmp_path, value):
    result = run_command("standalone", "--data-dir", str(tmp_path), "--max-sql-size", value)
    assert result.returncode != 0
    assert "--max-sql-size takes from 1 to 16 MiB" in result.stdout


def test_busy_connections_are_kept_and_one_more_is_refused(tmp_path):
    """They upload fast enough never to count as stalled."""
    head = b"POST /query/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000000\r\n\r\n"
    with capped(tmp_path, "--max-connections", "3") as gamay, ExitStack() as stack:
        gamay.broker.close()
        sent = 0

        def admitted():
            connection = stack.enter_context(socket.create_connection((HOST, gamay.broker.port)))
            connection.sendall(head)
            return None if select.select([connection], [], [], 0.1)[0] else connection

        busy = [wait_for("a free place", admitted) for _ in range(3)]

        def refusal():
            nonlocal sent
            for connection in busy:
                connection.sendall(b" " * 10_000)
            sent += 10_000
            return error_of(gamay.broker.send("GET", "/health"))

        assert "over 3, the limit set by --max-connections" in refusal()
        for connection in busy:
            connection.sendall(json.dumps({"sql": "SELECT 1"}).encode().ljust(10_000_000 - sent))
            assert connection.recv(12) == b"HTTP/1.1 200"


def silent(_connection):
    pass


def trickling(connection):
    connection.send(b"G")


def asking_without_reading(connection):
    connection.send(b"GET /openapi.yaml HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)


@pytest.mark.parametrize("behave", [silent, trickling, asking_without_reading])
def test_slow_clients_cannot_hold_the_port(tmp_path, behave):
    with capped(tmp_path, "--max-connections", "4") as gamay, ExitStack() as stack:
        slow = []

        def status():
            for connection in slow:
                with suppress(OSError):
                    behave(connection)
            gamay.broker.close()
            time.sleep(0.1)
            return gamay.broker.send("GET", "/health").status

        def status_beside_one_more():
            gamay.broker.close()
            slow.append(stack.enter_context(socket.create_connection((HOST, gamay.broker.port))))
            slow[-1].setblocking(False)
            return status()

        wait_for("the port to fill", status_beside_one_more, lambda seen: seen == 503)
        # Far less than the two minutes for which an idle connection is kept otherwise.
        wait_for("a place", status, lambda seen: seen == 200, patience=30)


def test_silent_clients_cannot_hold_the_postgres_port(tmp_path):
    [port] = free_ports(1)
    opening = b"\0\3\0\0user\0ann\0\0"
    flags = ["--max-connections", "2", "--pg-port", str(port)]
    with capped(tmp_path, *flags), ExitStack() as stack:

        def log_in():
            connection = stack.enter_context(socket.create_connection((HOST, port)))
            connection.sendall(struct.pack(">i", len(opening) + 4) + opening)
            return connection.recv(1000)

        assert [log_in()[:1], log_in()[:1]] == [b"R", b"R"]
        assert b"--max-connections" in log_in()
        wait_for("a place", log_in, lambda reply: reply.startswith(b"R"), patience=30)
