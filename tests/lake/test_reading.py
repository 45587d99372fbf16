"""External tables: their statements, how little they read, their cache, and failing stores."""

import http.client
import math
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

from tests.e2e import star
from tests.e2e.test_observability import metrics_of
from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay
from tests.harness.network import HOST, free_ports
from tests.harness.s3 import SECRET_KEY
from tests.harness.security import Security, as_user
from tests.harness.waiting import wait_for
from tests.lake.parquet_tables import (
    EACH_QUERY,
    STANDARD,
    ask,
    create,
    creation,
    error_of,
    keys_of,
    numbered,
    random_longs,
    restart_cold,
    size_of,
    total,
    write,
    write_numbered,
)

SUMS = "SELECT SUM(x), SUM(y) FROM t"
MEMORY_BYTES, DISK_BYTES = "gamay_chunk_cache_memory_bytes", "gamay_chunk_cache_disk_bytes"


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


def sums(rows):
    return [[total(rows, "x"), total(rows, "y")]]


def upload(bucket, folder):
    for file in folder.iterdir():
        bucket.put(f"t/{file.name}", file.read_bytes())
    return f"{bucket.uri}/t"


def test_a_table_is_made_replaced_refreshed_and_dropped(gamay, lake):
    write_numbered(lake / "a", 2, 10)
    write_numbered(lake / "b", 3, 10)
    create(gamay, "t", lake / "a")
    again = creation("t", lake / "b", refreshInterval="1h")
    assert "already exists" in error_of(gamay, again)
    ask(gamay, again.replace("TABLE", "TABLE IF NOT EXISTS", 1))
    assert gamay.count("t") == 20
    ask(gamay, again.replace("CREATE", "CREATE OR REPLACE", 1))
    assert gamay.count("t") == 30

    write(lake / "b/more.parquet", numbered(30, 10))
    assert gamay.count("t") == 30
    ask(gamay, "REFRESH TABLE t")
    assert gamay.count("t") == 40
    gamay.crash_and_restart()
    assert gamay.segment_counts("t") == (4, 0)

    ask(gamay, "DROP TABLE t")
    assert "unknown table" in error_of(gamay, SUMS)
    assert len(list((lake / "b").iterdir())) == 4


def test_show_create_table_hides_the_secret(gamay, lake, bucket):
    rows = write_numbered(lake, 2, 10)
    location = upload(bucket, lake)
    create(gamay, "t", location, region="us-east-1", **keys_of(bucket))
    assert ask(gamay, SUMS)["rows"] == sums(rows)
    [[statement]] = ask(gamay, "SHOW CREATE TABLE t")["rows"]
    assert "CREATE EXTERNAL TABLE" in statement
    assert location in statement
    assert SECRET_KEY not in statement + gamay.log()


def test_users_need_their_permissions_and_locations_a_root(tmp_path, lake):
    for name in ("open", "closed"):
        write_numbered(lake / name, 1, 10)
    security = Security(tmp_path, owner={"manage": ["t"]}, reader={"read": ["t"]}, nobody={})
    flags = [*security.flags, f"--file-root={lake / 'open'}"]
    with Gamay(tmp_path / "gamay", *flags, connect=security.connect) as gamay:

        def send(user, sql):
            return gamay.broker.send("POST", "/query/sql", {"sql": sql}, headers=as_user(user))

        assert send("reader", creation("t", lake / "open")).status == 403
        assert send("owner", creation("other", lake / "open")).status == 403
        for place in (lake / "closed", lake / "open/../closed"):
            assert b"--file-root" in send("owner", creation("t", place)).body
        assert send("owner", creation("t", lake / "open")).json()["exceptions"] == []
        count = "SELECT COUNT(*) FROM t"
        assert send("reader", count).json()["resultTable"]["rows"] == [[10]]
        assert send("nobody", count).status == 403
        assert send("reader", "DROP TABLE t").status == 403


def test_folders_give_columns_that_prune_files(gamay, lake):
    for city in ("Lyon", "Nice"):
        for year in (2023, 2024, 2025):
            write(lake / f"city={city}/year={year}/rows.parquet", numbered(0, 10))
    create(gamay, "t", lake)
    sql = "SELECT city, COUNT(*) FROM t WHERE city = 'Nice' AND \"year\" > 2023 GROUP BY city"
    for options, counts in [("", (2, 4)), ("accelerate=false", (6, 0))]:
        response = ask(gamay, sql, options)
        assert response["rows"] == [["Nice", 20]]
        assert (response["numSegmentsQueried"], response["numSegmentsPrunedByBroker"]) == counts


@pytest.mark.parametrize(
    ("files", "options"),
    [
        pytest.param(20, {}, id="files"),
        pytest.param(1, {"row_group_size": 20_000}, id="row groups"),
        pytest.param(1, {"write_page_index": True, "use_dictionary": False}, id="pages"),
    ],
)
def test_a_filter_reads_only_what_statistics_leave(gamay, lake, files, options):
    rows = write_numbered(lake, files, 400_000 // files, **options)
    create(gamay, "t", lake)
    sql = f"{SUMS} WHERE id BETWEEN 250000 AND 250099"
    pruned = ask(gamay, sql)
    restart_cold(gamay)
    plain = ask(gamay, sql, "accelerate=false")
    assert pruned["rows"] == plain["rows"] == sums(rows.slice(250_000, 100))
    assert 0 < pruned["remoteBytesRead"] < size_of(lake) / 5
    assert pruned["remoteBytesRead"] < plain["remoteBytesRead"] / 2
    assert plain["numSegmentsQueried"] == files


def test_a_column_is_read_by_page_twice_and_then_kept_whole(gamay, lake):
    rows = write_numbered(lake, 1, 400_000, write_page_index=True, use_dictionary=False)
    create(gamay, "t", lake)
    shares = []
    for key in (10_000, 110_000, 210_000, 310_000):
        response = ask(gamay, f"{SUMS} WHERE id = {key}")
        assert response["rows"] == sums(rows.slice(key, 1))
        shares.append(response["remoteBytesRead"] / size_of(lake))
    assert 0 == shares[3] < min(shares[:2]) <= max(shares[:2]) < 0.2 < 0.5 < shares[2]


@pytest.mark.parametrize("column", ["c0", "s.c0"])
def test_only_the_columns_and_fields_asked_for_are_read(gamay, lake, column):
    columns = {f"c{i}": random_longs(50_000, i) for i in range(8)}
    nested = pa.StructArray.from_arrays(columns.values(), names=list(columns))
    write(lake / "rows.parquet", pa.table({"s": nested} if "." in column else columns))
    create(gamay, "t", lake)
    response = ask(gamay, f"SELECT SUM({column}) FROM t")
    assert response["rows"] == [[total(columns, "c0")]]
    assert 0 < response["remoteBytesRead"] < size_of(lake) / 4


def test_a_limit_an_order_and_a_join_leave_most_files_unread(gamay, lake):
    rows = write_numbered(lake, 40, 20_000)
    create(gamay, "t", lake)
    gamay.rows("CREATE TABLE wanted (k LONG)")
    gamay.add_segment("wanted", [{"k": k} for k in range(250_000, 250_003)])

    def cheap_rows(sql):
        restart_cold(gamay)
        gamay.wait_for_count("wanted", 3)
        response = ask(gamay, sql)
        assert 0 < response["remoteBytesRead"] < size_of(lake) / 3
        return response["rows"]

    def rows_at(ids):
        return [list(row.values()) for row in rows.take(ids).to_pylist()]

    select = "SELECT id, x, y FROM t"
    some = cheap_rows(f"{select} LIMIT 3")
    assert len(some) == 3
    assert some == rows_at([row[0] for row in some])
    assert cheap_rows(f"{select} ORDER BY id LIMIT 2") == rows_at([0, 1])
    assert cheap_rows(f"{select} ORDER BY id DESC LIMIT 2") == rows_at([799_999, 799_998])
    joined = cheap_rows(f"{select} JOIN wanted ON id = k")
    assert sorted(joined) == rows_at([250_000, 250_001, 250_002])


def test_the_cache_outlasts_a_restart_but_not_a_rewritten_file(gamay, lake):
    rows = write_numbered(lake, 4, 100_000)
    create(gamay, "t", lake, **EACH_QUERY)
    first = ask(gamay, SUMS)["remoteBytesRead"]
    assert first > size_of(lake) / 2
    assert "remoteBytesRead" not in gamay.query(SUMS, STANDARD)
    assert metrics_of(gamay.broker)[MEMORY_BYTES] > 0
    wait_for("the disk cache", lambda: metrics_of(gamay.broker)[DISK_BYTES] > first / 2)

    gamay.stop()
    gamay.start()
    response = ask(gamay, SUMS)
    assert response["rows"] == sums(rows)
    assert response["remoteBytesRead"] < first / 10

    other = numbered(7, 100_000)
    write(lake / "part000.parquet", other)
    assert ask(gamay, SUMS)["rows"] == sums(pa.concat_tables([other, rows.slice(100_000)]))


def test_an_object_rewritten_at_the_same_size_is_not_served_stale(gamay, lake, bucket):
    sizes = set()
    for first in (0, 1000, 2000):
        rows = numbered(first, 1000)
        write(lake / "rows.parquet", rows, compression="none", use_dictionary=False)
        sizes.add(size_of(lake))
        location = upload(bucket, lake)
        create(gamay, "IF NOT EXISTS t", location, **keys_of(bucket), **EACH_QUERY)
        assert ask(gamay, SUMS)["rows"] == sums(rows)
    assert len(sizes) == 1


def test_the_cache_keeps_within_its_flags(tmp_path, lake):
    rows = write_numbered(lake, 40, 20_000)
    with Gamay(tmp_path / "gamay", "--cache-memory", "1M", "--cache-disk", "2M") as gamay:
        create(gamay, "t", lake)
        for _ in range(3):
            response = ask(gamay, SUMS)
            assert response["rows"] == sums(rows)
            assert response["remoteBytesRead"] > size_of(lake) / 3
            metrics = metrics_of(gamay.broker)
            assert metrics[MEMORY_BYTES] <= 2**20
            assert metrics[DISK_BYTES] <= 2 * 2**20


def test_a_lake_table_joins_a_real_time_one(gamay, lake):
    write(lake / "shops.parquet", pa.Table.from_pylist(star.SHOPS))
    create(gamay, "shops", lake)
    star.create_sales(gamay, star.streamed())
    sales = star.sales(0, 2500)
    star.stream(gamay, sales, sealed_count=2)
    sql = "SELECT kind, SUM(units) FROM sales JOIN shops ON shop = id GROUP BY kind ORDER BY kind"
    assert ask(gamay, sql)["rows"] == [
        [f"kind{k}", sum(sale["units"] for sale in sales if sale["shop"] % 3 == k)]
        for k in range(3)
    ]


def test_each_file_keeps_to_one_server_until_that_is_lost(tmp_path, lake, zookeeper):
    rows = write_numbered(lake, 60, 2000)
    flags = ["--drain-ms", "0"]
    with Cluster(tmp_path, zookeeper.port, controllers=1, query_flags=flags) as cluster:
        create(cluster, "t", lake)
        first = ask(cluster, SUMS)
        assert (first["rows"], first["numServersQueried"]) == (sums(rows), 3)
        assert [ask(cluster, SUMS)["remoteBytesRead"] for _ in range(5)] == [0] * 5
        assert all(metrics_of(server.endpoint)[MEMORY_BYTES] > 0 for server in cluster.servers)

        cluster.servers[0].kill()
        later = [ask(cluster, SUMS) for _ in range(5)]
        assert [response["rows"] for response in later] == [sums(rows)] * 5
        # Only the lost server's files move.
        assert 0 < later[0]["remoteBytesRead"] < 0.7 * first["remoteBytesRead"]


class FaultyStore(BaseHTTPRequestHandler):
    """Passes requests on to MinIO, but fails the server's next `faults_left` for Parquet files."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        is_faulty = ".parquet" in self.path and self.server.faults_left > 0
        self.server.faults_left -= is_faulty
        fault = self.server.fault if is_faulty else None
        self.close_connection = fault in ("drop", "cut")
        if fault == "throttle":
            body = b"<Error><Code>SlowDown</Code><Message>Reduce your rate.</Message></Error>"
            self.reply(503, [("Content-Length", len(body))], body)
        elif fault != "drop":
            with closing(http.client.HTTPConnection(HOST, self.server.minio_port)) as minio:
                minio.request(self.command, self.path, headers=dict(self.headers))
                response = minio.getresponse()
                body = response.read()
            sent = body[: len(body) // 2] if fault == "cut" else body
            self.reply(response.status, response.getheaders(), sent)

    do_HEAD = do_GET  # noqa: N815

    def reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
            else:
                self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


@contextmanager
def proxy_before(minio, fault):
    with ThreadingHTTPServer((HOST, free_ports(1)[0]), FaultyStore) as proxy:
        proxy.socket.listen(128)
        proxy.minio_port, proxy.fault, proxy.faults_left = minio.port, fault, 0
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@pytest.mark.parametrize("fault", ["throttle", "drop", "cut"])
def test_a_failing_store_is_retried_until_the_timeout(gamay, lake, minio, bucket, fault):
    rows = write_numbered(lake, 2, 100_000)
    with proxy_before(minio, fault) as proxy:
        keys = keys_of(bucket) | {"endpoint": f"http://{HOST}:{proxy.server_port}"}
        create(gamay, "t", upload(bucket, lake), refreshInterval="1h", **keys)
        assert gamay.count("t") == 200_000

        proxy.faults_left = 6
        assert ask(gamay, "SELECT SUM(x) FROM t", "timeoutMs=60000")["rows"] == [[total(rows)]]
        assert proxy.faults_left <= 0

        proxy.faults_left = math.inf
        assert "t/part00" in error_of(gamay, SUMS, "timeoutMs=1500")
        proxy.faults_left = 0
        assert ask(gamay, SUMS)["rows"] == sums(rows)
