"""Pinot's own clients, unchanged."""

from datetime import datetime

import pinotdb
import pytest
import sqlalchemy

from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay
from tests.harness.network import HOST, Endpoint
from tests.harness.security import Security, as_user, password_of

pytestmark = pytest.mark.filterwarnings("ignore")  # The clients have their own.

THINGS = """CREATE TABLE things (
    id LONG, name STRING, raw BYTES, ok BOOLEAN, doc JSON, price DOUBLE METRIC, seen TIMESTAMP)"""
ROWS = [
    {
        "id": 1,
        "name": "it's",
        "raw": "00ff",
        "ok": True,
        "doc": {"a": 1},
        "price": 1.5,
        "seen": 1_700_000_000_000,
    },
    {
        "id": 2**62,
        "name": "other",
        "raw": "",
        "ok": False,
        "doc": [],
        "price": 2.0,
        "seen": 1_700_000_000_001,
    },
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, zookeeper):
    folder, flags = tmp_path_factory.mktemp("cluster"), ["--publish-brokers", "PinotCluster"]
    with Cluster(folder, zookeeper.port, controllers=1, servers=1, controller_flags=flags) as nodes:
        nodes.rows(THINGS)
        nodes.add_segment("things", ROWS)
        yield nodes


def test_the_db_api(cluster):
    cursor = pinotdb.connect(host=HOST, port=cluster.broker.port).cursor()
    cursor.execute("SELECT id, doc, seen, ok FROM things WHERE name = %(name)s", {"name": "it's"})
    assert cursor.fetchall() == [[1, {"a": 1}, datetime(2023, 11, 14, 22, 13, 20), True]]
    assert [column[0] for column in cursor.description] == ["id", "doc", "seen", "ok"]
    assert cursor.execute("SELECT id FROM things WHERE id < 0").fetchall() == []
    with pytest.raises(pinotdb.DatabaseError, match="unknown column"):
        cursor.execute("SELECT nope FROM things")
    joining = pinotdb.connect(
        host=HOST, port=cluster.broker.port, use_multistage_engine=True
    ).cursor()
    assert joining.execute(
        "SELECT MAX(a.id) FROM things a JOIN things b ON a.id = b.id"
    ).fetchall() == [[2**62]]


def test_sqlalchemy_reflects_and_queries_as_superset_does(cluster):
    engine = sqlalchemy.create_engine(
        f"pinot://{HOST}:{cluster.broker.port}/query/sql?controller={cluster.controller.url}/"
    )
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_table_names() == ["things"]
    types = {each["name"]: type(each["type"]).__name__ for each in inspector.get_columns("things")}
    assert (types["id"], types["name"], types["seen"], len(types)) == (
        "BigInteger",
        "String",
        "TIMESTAMP",
        7,
    )
    things = sqlalchemy.Table("things", sqlalchemy.MetaData(), autoload_with=engine)
    total = sqlalchemy.func.sum(things.c.price).label("total")
    with engine.connect() as connection:
        rows = connection.execute(
            sqlalchemy.select(things.c.name, total)
            .group_by(things.c.name)
            .order_by(total.desc())
            .limit(1)
        )
        assert [tuple(row) for row in rows] == [("other", 2.0)]


def test_a_password_and_a_database(tmp_path):
    security = Security(tmp_path, analyst={"read": ["shop.*"]})
    with Gamay(
        tmp_path, *security.user_flags, connect=lambda port: Endpoint(port, None, as_user("admin"))
    ) as gamay:
        gamay.rows("CREATE TABLE shop.things (n INT)")

        def cursor_with(password):
            login = {"username": "analyst", "password": password, "database": "shop"}
            return pinotdb.connect(HOST, gamay.broker.port, **login).cursor()

        count = "SELECT COUNT(*) FROM things"
        assert cursor_with(password_of("analyst")).execute(count).fetchall() == [[0]]
        refused = cursor_with("guess")
        with pytest.raises(pinotdb.exceptions.Error):
            refused.execute(count)
        assert refused.raw_query_response["status_code"] == 401


def test_the_java_and_jdbc_clients_find_brokers_in_each_way(cluster, zookeeper, java):
    addresses = [
        f"{HOST}:{cluster.controller.port}",
        f"{HOST}:{cluster.broker.port}",
        f"{HOST}:{zookeeper.port}/PinotCluster",
    ]
    lines = java("PinotClients.java", *addresses)
    for way in ("list", "controller", "zookeeper"):
        assert [line for line in lines if line.startswith(way)] == [
            f"{way}|2|name|it's|{2**62}",
            f"{way}|true",
        ]
    assert {"table|things", "column|price|DOUBLE", "column|seen|TIMESTAMP"} <= set(lines)
    assert lines[-1] == "jdbc|1|1.5|00ff|2023-11-14 22:13:20.0|true"
