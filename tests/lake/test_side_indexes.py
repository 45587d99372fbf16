"""Indexes kept beside a lake table: they spare bytes, and change no answer."""

from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.harness.waiting import wait_for
from tests.lake.parquet_tables import (
    EACH_QUERY,
    ask,
    create,
    error_of,
    indexes_of,
    numbered,
    random_longs,
    restart_cold,
    wait_until_indexed,
    write,
    write_numbered,
)

FILES, ROWS = 40, 20_000
KINDS = ["bitmap", "range", "bloom", "bloom_range"]
WORDS = ["pump", "valve", "failed", "ready", "north", "Mâcon"]


def random_keys(file):
    return random_longs(ROWS, file, bits=63)


def banded_keys(file):
    """Each file has a band of its own, and the same least and greatest value."""
    ends = pa.array([-1, 2**50] * (ROWS // 20))
    return pa.concat_arrays([pc.add(random_longs(ROWS - len(ends), file), file << 40), ends])


def messages(file):
    tokens = random_keys(file).cast(pa.string())
    return pc.binary_join_element_wise("the pump of order", tokens, "has failed", " ")


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    """The files whose column `k` a function gives."""
    root = tmp_path_factory.mktemp("indexed")

    def folder(keys):
        if not (made := root / keys.__name__).exists():
            for file in range(FILES):
                bits = {"shop": 8, "units": 4, "cents": 12}
                payload = {n: random_longs(ROWS, f"{n}{file}", b) for n, b in bits.items()}
                rows = pa.table({"k": keys(file)} | payload)
                write(made / f"part{file:03}.parquet", rows, write_page_index=True)
        return made

    return folder


def index(gamay, table, column, kind):
    ask(gamay, f"CREATE INDEX {column}_{kind} ON {table} ({column}) USING {kind}")


@pytest.mark.parametrize(
    ("kind", "keys", "condition"),
    [
        ("bitmap", random_keys, "k = {0}"),
        ("bloom", random_keys, "k = {0}"),
        ("bloom_range", random_keys, "k = {0}"),
        ("bloom_range", random_keys, "k BETWEEN {0} - 8 AND {0} + 8"),
        ("range", banded_keys, "k BETWEEN {0} - 1000 AND {0} + 1000"),
        ("text", messages, "TEXT_MATCH(k, '{0}')"),
    ],
)
def test_a_lookup_reads_under_a_tenth_of_the_bytes(gamay, folder_of, kind, keys, condition):
    read = {"indexed": 0, "plain": 0}
    for table in read:
        create(gamay, table, folder_of(keys))
    index(gamay, "indexed", "k", kind)
    # Several lookups, since a few false positives weigh much in one.
    for file in (3, 14, 25, 36):
        key = (random_keys if kind == "text" else keys)(file)[1234].as_py()
        found = []
        for table in read:
            wait_until_indexed(gamay, "indexed", FILES)
            restart_cold(gamay)
            response = ask(gamay, f"SELECT * FROM {table} WHERE {condition.format(key)}")
            read[table] += response["remoteBytesRead"]
            found.append(response["rows"])
        assert found[0] == found[1]
        assert len(found[0]) == 1
    print(f"{kind}, {condition.format('x')}: {read['indexed'] / read['plain']:.3f} of {read}")
    assert 0 < read["indexed"] < read["plain"] / 10


def test_a_bloom_range_index_is_far_smaller_than_a_bitmap(gamay, folder_of):
    create(gamay, "t", folder_of(random_keys))
    for kind in ("bitmap", "bloom_range"):
        index(gamay, "t", "k", kind)
    built = wait_until_indexed(gamay, "t", FILES)
    ratio = built["k_bloom_range"]["size_bytes"] / built["k_bitmap"]["size_bytes"]
    print(f"bloom_range takes {ratio:.3f} of the size of bitmap")
    assert 0 < ratio <= 0.15


def test_an_index_follows_the_files_and_writes_nothing_among_them(gamay, tmp_path):
    lake = tmp_path / "lake"
    old = write_numbered(lake, 3, 1000)["x"][5]
    create(gamay, "t", lake, **EACH_QUERY)
    statement = "CREATE INDEX by_x ON t (x) USING bitmap"
    ask(gamay, statement)
    assert "already exists" in error_of(gamay, statement)
    ask(gamay, statement.replace("INDEX", "INDEX IF NOT EXISTS"))
    [listed] = wait_until_indexed(gamay, "t", 3).values()
    assert list(listed.values())[:5] == ["by_x", "x", "bitmap", 3, 3]
    assert listed["size_bytes"] > 0

    def ids_at(*values):
        listing = ", ".join(map(str, values))
        return ask(gamay, f"SELECT id FROM t WHERE x IN ({listing}) ORDER BY id")["rows"]

    assert ids_at(old) == [[5]]
    added, rewritten = numbered(5000, 1000), numbered(7000, 1000)
    write(lake / "part003.parquet", added)
    write(lake / "part000.parquet", rewritten)
    values = [old, added["x"][1], rewritten["x"][2]]
    assert ids_at(*values) == [[5001], [7002]]
    wait_until_indexed(gamay, "t", 4)
    assert ids_at(*values) == [[5001], [7002]]
    assert sorted(each.name for each in lake.iterdir()) == [f"part00{i}.parquet" for i in range(4)]

    ask(gamay, "DROP INDEX by_x ON t")
    assert indexes_of(gamay, "t") == {}
    assert ids_at(*values) == [[5001], [7002]]
    assert "by_x" in error_of(gamay, "DROP INDEX by_x ON t")
    ask(gamay, "DROP INDEX IF EXISTS by_x ON t")


def test_an_index_that_cannot_be_built_is_refused(gamay, tmp_path):
    write_numbered(tmp_path / "lake", 1, 10)
    create(gamay, "t", tmp_path / "lake")
    for ending, reason in [
        ("nowhere (x) USING bitmap", "nowhere"),
        ("t (nothing) USING bitmap", "nothing"),
        ("t (x) USING btree", "btree"),
        ("t (x) USING text", "text"),
    ]:
        assert reason in error_of(gamay, f"CREATE INDEX i ON {ending}")
    assert indexes_of(gamay, "t") == {}


def random_value(random, column):
    match column:
        case "n":
            return random.choice([random.randint(-50, 50), random.randint(-(2**62), 2**62)])
        case "d":
            return random.choice([0.0, -0.0, random.randint(-4000, 4000) / 8])
        case _:
            return " ".join(random.sample(WORDS, random.randrange(4)))


def random_condition(random, values, depth=2):
    if depth and random.random() < 0.6:
        left, right = (random_condition(random, values, depth - 1) for _ in range(2))
        return random.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    column = random.choice(list(values))
    candidates = [*random.sample(values[column], 3), random_value(random, column)]
    low, high = map(repr, sorted(random.sample(candidates, 2)))
    forms = [
        f"{column} = {low}",
        f"{column} {random.choice(['<', '<=', '>', '>=', '<>'])} {high}",
        f"{column} {random.choice(['', 'NOT'])} IN ({low}, {high})",
        f"{column} BETWEEN {low} AND {high}",
        f"{column} IS {random.choice(['', 'NOT'])} NULL",
    ]
    if column == "s":
        a, b = random.sample(WORDS, 2)
        search = random.choice([a, f"{a} AND {b}", f"{a} AND NOT {b}", f'"{a} {b}"', f"{a[:2]}*"])
        forms += [f"TEXT_MATCH(s, '{search}')"] * 2
    return random.choice(forms)


@pytest.mark.parametrize("kind", [*KINDS, "text"])
def test_random_conditions_give_the_same_rows_with_and_without(gamay, tmp_path, kind):
    random, lake = Random(kind), tmp_path / "lake"
    types = {"n": pa.int64(), "d": pa.float64(), "s": pa.string()}
    values = {name: [random_value(random, name) for _ in range(2000)] for name in types}
    for file, null_share in enumerate([0, 0.1, 0.1, 0.9, 1]):
        columns = {"id": range(file * 1500, (file + 1) * 1500)}
        for name, pool in values.items():
            own = random.choices(random.sample(pool, random.choice([3, 700])), k=1500)
            cells = [None if random.random() < null_share else value for value in own]
            columns[name] = pa.array(cells, types[name])
        layout = {"row_group_size": 600, "max_rows_per_page": 100, "write_page_index": file > 1}
        write(lake / f"part{file}.parquet", pa.table(columns), **layout)
    for table in ("indexed", "plain"):
        create(gamay, table, lake)
    for column in ["s"] if kind == "text" else types:
        index(gamay, "indexed", column, kind)
    wait_until_indexed(gamay, "indexed", 5)

    for _ in range(150):
        sql = f"SELECT COUNT(*), SUM(id * id) FROM plain WHERE {random_condition(random, values)}"
        expected = ask(gamay, sql, "accelerate=false")["rows"]
        assert ask(gamay, sql)["rows"] == expected, sql
        assert ask(gamay, sql.replace("plain", "indexed"))["rows"] == expected, sql


def test_an_index_is_finished_although_a_file_changed_within_the_interval(gamay, tmp_path):
    folder = tmp_path / "table"
    write_numbered(folder, 2, 100)
    create(gamay, "t", folder, refreshInterval="1h")
    index(gamay, "t", "id", "bitmap")
    wait_until_indexed(gamay, "t", 2)
    write(folder / "part000.parquet", numbered(0, 50))
    index(gamay, "t", "x", "bloom")

    def stored_count():
        sql = "SELECT COUNT(*) FROM system.segments WHERE table_name LIKE 'gamay_views%'"
        return gamay.rows(sql)[0][0]

    # Two for each file. Only a controller that has seen the change can get there.
    wait_for("the side files", stored_count, lambda count: count == 4)
