"""Segments of a deep-store tier have no copy on a server, which reads them by range."""

import threading
import time
from base64 import b64encode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from random import Random

from bench.meters import memory_mib
from tests.e2e import events
from tests.e2e.star import DAY_MS, STANDARD
from tests.e2e.test_observability import metrics_of
from tests.harness.cluster import Cluster
from tests.harness.network import Endpoint
from tests.harness.paths import IS_SANITIZED
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field
from tests.harness.waiting import wait_for

MIB = 2**20
MEMORY_MIB, CACHE_MEMORY_MIB, CACHE_DISK_MIB = 256, 4, 8
OLD_SEGMENTS, SEGMENT_ROWS = 40, 10_000
TIERED = {
    "tierConfigs": [
        {
            "name": "cold",
            "segmentSelectorType": "time",
            "segmentAge": "7d",
            "storageType": "deep_store",
        }
    ]
}
TYPES = {"id": "LONG", "shop": "INT", "amount": "LONG", "note": "STRING"}


def schema(**more):
    fields = [{"name": name, "dataType": kind} for name, kind in (TYPES | more).items()]
    return {
        "schemaName": "t",
        "dimensionFieldSpecs": fields,
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def days_ago(days):
    return int(time.time() * 1000) - days * DAY_MS


def load(gamay, number, ts):
    """Adds a segment, whose notes do not compress. Returns its rows."""
    random = Random(number)
    rows = [
        [i, i % 10, random.getrandbits(32), b64encode(random.randbytes(150)).decode()]
        for i in range(number * SEGMENT_ROWS, (number + 1) * SEGMENT_ROWS)
    ]
    lines = ["id,shop,amount,note,ts", *("{},{},{},{},{}".format(*row, ts) for row in rows)]
    assert gamay.send_file("t", "\n".join(lines).encode(), "csv").status == 200
    return rows


def copies(node, table):
    return len(list(node.data_dir.glob(f"segment-cache/*/{table}_*.seg")))


def folder_bytes(folder):
    size = 0
    for parent, _, names in folder.walk():
        for name in names:
            with suppress(FileNotFoundError):
                size += (parent / name).stat().st_size
    return size


@contextmanager
def peaks_of(server):
    """The most MiB of each kind that the server was seen to hold."""
    peaks, is_over = Counter(), threading.Event()

    def sample():
        with closing(Endpoint(server.port)) as port:
            while not is_over.wait(0.02):
                metrics = metrics_of(port)
                seen = {
                    "process": memory_mib(server.pid),
                    "memory": metrics["gamay_chunk_cache_memory_bytes"] / MIB,
                    "disk": metrics["gamay_chunk_cache_disk_bytes"] / MIB,
                    "folder": folder_bytes(server.data_dir / "chunk-cache") / MIB,
                }
                for kind, mib in seen.items():
                    peaks[kind] = max(peaks[kind], mib)

    with ThreadPoolExecutor() as pool:
        sampling = pool.submit(sample)
        try:
            yield peaks
        finally:
            is_over.set()
        sampling.result()


def answers_of(rows):
    """By query."""
    by_shop = Counter()
    for _, shop, amount, _ in rows:
        by_shop[shop] += amount
    select, wanted = "SELECT id, shop, amount, note FROM t", rows[123_456]
    return {
        "SELECT shop, SUM(amount) FROM t GROUP BY 1 ORDER BY 1": [*map(list, by_shop.items())],
        "SELECT COUNT(*) FROM t WHERE note LIKE '%abc%'": [[sum("abc" in row[3] for row in rows)]],
        f"{select} WHERE note = '{wanted[3]}'": [wanted],
        f"{select} WHERE id BETWEEN 19995 AND 20004 ORDER BY id": rows[19_995:20_005],
        f"{select} ORDER BY amount DESC, id LIMIT 5": sorted(rows, key=lambda row: -row[2])[:5],
        f"{select} ORDER BY note LIMIT 5": sorted(rows, key=lambda row: row[3])[:5],
        "SELECT SUM(amount) FROM t JOIN shops ON shop = shops.id WHERE kind = 'odd'": [
            [sum(by_shop[shop] for shop in range(1, 10, 2))]
        ],
    }


def test_a_table_far_larger_than_the_caches_is_served_from_s3(tmp_path, zookeeper, bucket):
    store = f"{bucket.uri}/deep?endpoint={bucket.endpoint}"
    with Cluster(tmp_path, zookeeper.port, controllers=1, servers=0, deep_store=store) as cluster:
        caches = [f"--cache-memory={CACHE_MEMORY_MIB}M", f"--cache-disk={CACHE_DISK_MIB}M"]
        server = cluster.add("server", f"--memory={MEMORY_MIB}M", *caches)
        cluster.wait_for_nodes(cluster.nodes)
        cluster.rows("CREATE TABLE shops (id INT, kind STRING)")
        cluster.add_segment("shops", [{"id": i, "kind": ["even", "odd"][i % 2]} for i in range(10)])
        config = offline_config("t")
        config["segmentsConfig"]["timeColumnName"] = "ts"
        cluster.create_table(schema(), config)
        rows = [row for n in range(OLD_SEGMENTS) for row in load(cluster, n, days_ago(30))]
        size = cluster.controller.call("GET", "/tables/t/size")["reportedSizeInBytes"]
        assert size >= 5 * (CACHE_MEMORY_MIB + CACHE_DISK_MIB) * MIB
        rows += load(cluster, OLD_SEGMENTS, days_ago(0))
        cluster.wait_for_count("t", len(rows))
        assert copies(server, "t") == OLD_SEGMENTS + 1
        answers = answers_of(rows)

        def bytes_read(sql):
            response = cluster.query(sql, f"{STANDARD};timeoutMs=60000")
            assert response["exceptions"] == []
            assert response["resultTable"]["rows"] == answers[sql], sql
            return response.get("remoteBytesRead", 0)

        cluster.controller.call("PUT", "/tables/t", config | TIERED)
        wait_for("the old copies to go", lambda: copies(server, "t") == 1)
        with peaks_of(server) as peaks:
            for _ in range(2):
                assert sum(map(bytes_read, answers)) > size / 2
            derived = [{"columnName": "twice", "transformFunction": "amount * 2"}]
            config["ingestionConfig"] = {"transformConfigs": derived}
            cluster.controller.call("PUT", "/schemas/t", schema(twice="LONG"))
            cluster.controller.call("PUT", "/tables/t", config | TIERED)
            answers["SELECT SUM(twice) FROM t"] = [[2 * sum(row[2] for row in rows)]]
            bytes_read("SELECT SUM(twice) FROM t")
        assert IS_SANITIZED or peaks["process"] <= MEMORY_MIB
        assert 0 < peaks["memory"] <= CACHE_MEMORY_MIB
        assert 0 < peaks["disk"] <= CACHE_DISK_MIB
        assert 0 < peaks["folder"] <= CACHE_DISK_MIB
        assert copies(server, "t") == 1

        young = f"SELECT MAX(LENGTH(note)) FROM t WHERE ts > {days_ago(1)}"
        answers[young] = [[200]]
        assert bytes_read(young) == 0

        cluster.controller.call("PUT", "/tables/t", config)
        wait_for("the copies to return", lambda: copies(server, "t") == OLD_SEGMENTS + 1)
        wait_for("their use", lambda: sum(map(bytes_read, answers)) == 0)


def test_the_old_segments_of_a_real_time_table_leave_too(gamay):
    config = realtime_config("events", "ts", local_stream(segment_rows=1000), **events.INDEXES)
    gamay.create_table(events.SCHEMA, config | TIERED)
    times = [days_ago(30)] * 3000 + [days_ago(0)] * 1500
    gamay.append("events", [events.event(i) | {"ts": ts} for i, ts in enumerate(times)])
    gamay.wait_for_count("events", len(times))
    wait_for("the sealing", lambda: gamay.segment_counts("events")[0] == 4)
    wait_for("the old copies to go", lambda: copies(gamay, "events") == 1)
    events.assert_holds_exactly(gamay, range(len(times)))

    gamay.crash_and_restart()
    gamay.wait_for_count("events", len(times))
    events.assert_holds_exactly(gamay, range(len(times)))
    assert copies(gamay, "events") == 1


def test_an_upsert_table_is_refused(gamay):
    gamay.controller.call("POST", "/schemas", schema() | {"primaryKeyColumns": ["id"]})
    config = realtime_config("t", "ts", local_stream(segment_rows=10))
    config["upsertConfig"] = {"mode": "FULL"}
    reply = gamay.controller.send("POST", "/tables", config | TIERED)
    assert reply.status == 400
    assert "upsert" in reply.json()["error"].lower()
    gamay.controller.call("POST", "/tables", config)
