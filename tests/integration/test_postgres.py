"""The PostgreSQL port, over TLS and SCRAM, with psql, psycopg and the JDBC driver."""

import base64
import contextlib
import os
import random
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import psycopg
import pytest

from tests.harness.gamay import Gamay
from tests.harness.network import HOST, free_ports
from tests.harness.security import Security, password_of
from tests.harness.slow_query import ENDLESS, create_lists
from tests.harness.waiting import wait_for

THINGS = """CREATE TABLE things (
    id LONG, small INT, name STRING, raw BYTES, ok BOOLEAN, doc JSON, tags STRING[], day DATE,
    price DECIMAL(12, 2), huge BIG_DECIMAL, ratio DOUBLE, rough FLOAT, seen TIMESTAMP)"""
STORED = {
    "id": 2**62,
    "small": -7,
    "name": "it's; --",
    "raw": "00ff",
    "ok": True,
    "doc": {"a": 1},
    "tags": ['a"b', "c,\\", "NULL"],
    "day": "1999-12-31",
    "price": "-12345.60",
    "huge": "0.00001234",
    "ratio": 1e21,
    "rough": 0.5,
    "seen": 1_700_000_000_123,
}
READ = STORED | {
    "raw": b"\x00\xff",
    "day": date(1999, 12, 31),
    "price": Decimal("-12345.60"),
    "huge": Decimal("0.00001234"),
    "seen": datetime(2023, 11, 14, 22, 13, 20, 123_000, UTC),
}


class Port:
    def __init__(self, gamay, security, number):
        self.gamay, self.security, self.number = gamay, security, number
        self.url = f"postgresql://{HOST}:{number}/gamay?sslmode=verify-full&sslrootcert={security.certificate}"

    def connect(self, user="admin", **options):
        return psycopg.connect(self.url, **{"user": user, "password": password_of(user)} | options)

    def psql(self, command):
        environment = os.environ | {"PGUSER": "admin", "PGPASSWORD": password_of("admin")}
        command = [
            "psql",
            self.url,
            "--no-psqlrc",
            "--no-align",
            "--tuples-only",
            "--command",
            command,
        ]
        return subprocess.check_output(command, env=environment, text=True).splitlines()


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, number = tmp_path_factory.mktemp("postgres"), free_ports(1)[0]
    security = Security(folder, reader={"read": ["things", "Latest"]})
    with Gamay(
        folder, *security.flags, "--pg-port", str(number), connect=security.connect
    ) as gamay:
        gamay.rows(THINGS)
        gamay.add_segment("things", [STORED, {"id": 1}])
        gamay.rows("CREATE VIEW Latest AS SELECT MAX(id) AS id FROM things")
        gamay.rows("CREATE TABLE shop.orders (n INT)")
        create_lists(gamay)
        yield Port(gamay, security, number)


def test_psql_lists_and_describes(port):
    assert port.psql(r"\dt") == ["public|lists|table|gamay", "public|things|table|gamay"]
    assert port.psql(r"\dt shop.*") == ["shop|orders|table|gamay"]
    assert port.psql(r"\dn") == ["public|gamay", "shop|gamay"]
    assert port.psql(r"\d latest") == ["id|double precision|||"]  # MAX, in its own dialect.
    assert {"tags|text[]|||", "seen|timestamp with time zone|||"} <= set(port.psql(r"\d things"))
    assert port.psql("SET search_path = shop; SELECT COUNT(*) FROM orders; SHOW TABLES") == [
        "SET",
        "0",
        "orders|OFFLINE",
    ]


def test_psql_makes_refreshes_and_drops_a_materialized_view(port):
    verbs = ["CREATE", "REFRESH", "DROP"]
    create, refresh, drop = (f"{verb} MATERIALIZED VIEW" for verb in verbs)
    assert port.psql(f"{create} ids AS SELECT id FROM things; {refresh} ids") == [create, refresh]
    assert port.psql("SHOW MATERIALIZED VIEWS")[0].startswith("ids|things|")
    assert port.psql(f"{drop} ids") == [drop]


@pytest.mark.parametrize("binary", [False, True])
def test_every_type_and_null_arrives_in_both_formats(port, binary):
    with port.connect() as connection:
        cursor = connection.execute(
            f"SELECT {', '.join(READ)} FROM things ORDER BY id", binary=binary
        )
        assert cursor.fetchall() == [(1, *[None] * (len(READ) - 1)), tuple(READ.values())]
        assert [column.name for column in cursor.description] == list(READ)


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_parameters_of_every_type_match_and_stay_values(port, mark):
    with port.connect() as connection:
        for name in READ.keys() - {"doc", "tags"}:
            sql = f"SELECT id FROM things WHERE {name} = {mark} LIMIT {mark}"
            assert connection.execute(sql, [READ[name], 5], prepare=True).fetchall() == [
                (2**62,)
            ], name
        for value in ("' OR 1=1 --", "\\'", "\n$1", "é😀", -1, None):
            assert connection.execute(f"SELECT {mark}, '$1' -- $1", [value]).fetchall() == [
                (value, "$1")
            ]
        assert connection.execute(f"SELECT 3-{mark}", [-1]).fetchone() == (4,)


def test_numerics_survive_both_directions(port):
    draw = random.Random(8)
    with port.connect() as connection:
        for _ in range(200):
            number = Decimal(draw.randint(-(10 ** draw.randint(0, 25)), 10**9)).scaleb(
                draw.randint(-20, 12)
            )
            assert connection.execute("SELECT %b", [number], binary=True).fetchone() == (number,)


def test_an_error_has_its_state_and_the_session_goes_on(port):
    with port.connect(autocommit=True) as connection:
        for sql, error in [
            ("SELECT nope FROM things", psycopg.errors.UndefinedColumn),
            ("SELECT * FROM nope", psycopg.errors.UndefinedTable),
            ("SELEC 1", psycopg.errors.SyntaxError),
            ("SELECT 1 / (id - 1) FROM things", psycopg.errors.DataException),
            ("UPDATE things SET id = 1", psycopg.errors.FeatureNotSupported),
            ("INSERT INTO things VALUES (1)", psycopg.errors.UndefinedColumn),
            ("SET timeoutMs = 'soon'", psycopg.errors.SyntaxErrorOrAccessRuleViolation),
        ]:
            for prepare in (False, True):
                with pytest.raises(error):
                    connection.execute(sql, prepare=prepare)
        with connection.pipeline():
            first, second = (
                connection.execute("SELECT %s", [1]),
                connection.execute("SELECT %s", [2]),
            )
        assert (first.fetchone(), second.fetchone()) == ((1,), (2,))


def test_a_large_result_is_whole(port):
    port.gamay.rows("CREATE TABLE shop.many (n LONG)")
    port.gamay.add_segment("shop.many", [{"n": n} for n in range(500_000)])
    with port.connect(options="-c statement_timeout=60s") as connection:
        rows = connection.execute("SELECT n, 'padding' FROM shop.many ORDER BY n").fetchall()
    assert [row[0] for row in rows] == list(range(500_000))


def test_a_query_can_be_cancelled_or_time_out(port):
    with port.connect(autocommit=True) as connection, ThreadPoolExecutor() as pool:
        connection.execute("SET statement_timeout = 0")
        running = pool.submit(connection.execute, ENDLESS)
        wait_for("the query", lambda: port.gamay.broker.call("GET", "/queries"))
        connection.cancel_safe()
        with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
            running.result()
        connection.execute("SET statement_timeout = '100ms'")
        with pytest.raises(psycopg.errors.QueryCanceled, match="out of time"):
            connection.execute(ENDLESS)


def test_logins_and_permissions_hold_here_too(port):
    for options, words in [
        ({"password": "guess"}, "authentication failed"),
        ({"user": "unknown"}, "authentication failed"),
        ({"sslmode": "disable"}, "needs TLS"),
    ]:
        with pytest.raises(psycopg.OperationalError, match=words):
            port.connect(**options)
    with port.connect("reader", autocommit=True) as connection:
        for sql in (
            "SELECT * FROM things, lists",
            "DROP TABLE things",
            "SELECT * FROM system.nodes",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(sql)
        for sql in (
            "SELECT relname FROM pg_class",
            "SELECT DISTINCT table_name FROM information_schema.columns",
        ):
            assert sorted(connection.execute(sql).fetchall()) == [("Latest",), ("things",)]
    assert [each for each in port.security.secrets() if each in port.gamay.log()] == []


def test_damaged_messages_end_at_most_their_session(tmp_path):
    def message(kind, body):
        return kind + struct.pack("!I", len(body) + 4) + body

    talk = b"".join(
        [
            message(b"", b"\0\3\0\0user\0a\0\0"),
            message(
                b"P",
                b"s\0SELECT format_type($1, 1), current_setting('TimeZone'), $2\0"
                b"\0\2\0\0\0\x17\0\0\x06\xa4",
            ),
            message(b"D", b"Ss\0"),
            message(
                b"B", b"\0s\0\0\1\0\1\0\2\0\0\0\4\0\0\0\x17\0\0\0\x0a\0\1\0\0\0\0\0\0\0\7\0\1\0\1"
            ),
            message(b"E", b"\0\0\0\0\1"),
            message(b"S", b""),
            message(
                b"Q",
                b"SET a TO 1; SHOW a; SELECT 1 FROM pg_index i LEFT JOIN x;"
                b" DROP VIEW IF EXISTS v\0",
            ),
        ]
    )
    number, draw = free_ports(1)[0], random.Random(8)

    def send(data):
        with socket.create_connection((HOST, number), timeout=60) as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return b"".join(iter(lambda: connection.recv(65536), b""))

    with Gamay(tmp_path, "--pg-port", str(number)) as gamay:
        for _ in range(1000):
            damaged = bytearray(talk)
            for _ in range(draw.randint(1, 3)):
                damaged[draw.randrange(len(talk))] = draw.choice(b"\0\1\xff (),;'$")
            with contextlib.suppress(OSError):
                send(damaged)
        assert b"integer" in send(talk)
        assert "session failed" not in gamay.log()


def test_the_jdbc_driver(port, java):
    password = base64.b64encode(password_of("admin").encode()).decode()
    lines = java(
        "PostgresJdbc.java", f"jdbc:{port.url}&options=-ctimeoutMs%3D600000", password, ENDLESS
    )

    def labelled(label):
        return [line.split("|", 1)[1] for line in lines if line.startswith(label + "|")]

    assert labelled("schema") == ["pg_catalog", "public", "shop"]
    assert labelled("table") == ["lists|TABLE", "things|TABLE", "Latest|VIEW"]
    assert {"id|int8|0", "tags|_text|0", "price|numeric|2"} <= set(labelled("column"))
    assert len(labelled("row")) == 8
    for row in labelled("row"):
        assert row.startswith(
            f'{2**62}|-12345.60|1.0E21|2023-11-14 22:13:20.123|1999-12-31|{{"a\\"b",'
        )
    assert labelled("fetched") == ["1", str(2**62)]
    assert labelled("cancelled") == ["57014|ERROR: canceling statement due to user request"]
    assert labelled("valid") == ["true"]
