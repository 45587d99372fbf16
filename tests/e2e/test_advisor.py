"""What the advisor proposes for the logged queries, and what it does by itself."""

import pytest

from tests.e2e import star
from tests.e2e.star import STANDARD, checked, listed, sales, views_of
from tests.harness.gamay import Gamay, run_command
from tests.harness.paths import IS_SANITIZED
from tests.harness.waiting import wait_for

ROW_COUNT = 120_000
BY_KIND = "SELECT kind, SUM(units * 2) FROM sales JOIN shops ON shop = shops.id GROUP BY kind"
OF_A_KIND = "SELECT n FROM sales JOIN shops ON shop = id WHERE kind = 'rare' ORDER BY n LIMIT 3"
BY_SHOP = "SELECT shop, SUM(units), COUNT(*) FROM sales GROUP BY shop"
ONE_USER = "SELECT n FROM sales WHERE buyer = 77"
A_WORD = "SELECT COUNT(DISTINCT n) FROM sales WHERE TEXT_MATCH(note, 'w77')"


def create_tables(gamay, row_count=ROW_COUNT):
    gamay.rows("CREATE TABLE shops (id INT, kind STRING)")
    gamay.add_segment(
        "shops", [{"id": i, "kind": "rare" if i == 5 else f"k{i % 3}"} for i in range(100)]
    )
    gamay.rows("CREATE TABLE sales (n INT, shop INT, units INT, buyer INT, note STRING)")
    lines = (
        f"{n},{n * 7 % 100},{n % 5},{n * 31 % 5000},some w{n % 997}\n" for n in range(row_count)
    )
    reply = gamay.send_file("sales", ("n,shop,units,buyer,note\n" + "".join(lines)).encode(), "csv")
    assert reply.status == 200


def proposals(gamay, *queries):
    for sql in queries:
        gamay.rows(sql, STANDARD)
    return gamay.controller.call("GET", "/advice?tableName=sales")["proposals"]


def config_of(gamay):
    return gamay.controller.call("GET", "/tables/sales")["OFFLINE"]


def automate(gamay, **settings):
    config = config_of(gamay)
    advisor = config.get("advisor", {}) | {"automatic": True, "period": "1s"} | settings
    reply = gamay.controller.call("PUT", "/tables/sales", config | {"advisor": advisor})
    assert not reply.get("unrecognizedProperties")


def added(gamay):
    return sorted(
        each["id"].partition(":")[0] for each in config_of(gamay)["advisor"].get("added", [])
    )


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("advised"), "--serialize-rpc") as gamay:
        create_tables(gamay)
        yield gamay


@pytest.fixture
def unasked(loaded):
    """With an empty log."""
    loaded.crash_and_restart()
    loaded.wait_for_count("sales", ROW_COUNT)
    return loaded


@pytest.mark.parametrize(
    ("sql", "kind", "item"),
    [
        (A_WORD, "text", {"name": "note", "indexTypes": ["TEXT"]}),
        (
            BY_SHOP,
            "star-tree",
            {"dimensionsSplitOrder": ["shop"], "functionColumnPairs": ["COUNT__*", "SUM__units"]},
        ),
        (ONE_USER, "sort", "buyer"),
        (
            OF_A_KIND,
            "associated",
            {"table": "shops", "column": "kind", "on": {"shop": "id"}, "sorted": True},
        ),
    ],
)
def test_it_proposes_what_suits_the_query(unasked, sql, kind, item):
    first = proposals(unasked, *[sql] * 20)[0]
    assert (first["kind"], first["configItem"], first["queries"]) == (kind, item, 20)
    assert first["estimatedSpeedup"] > 1
    assert (first["estimatedSizeBytes"] > 0) == (kind in ("text", "star-tree"))


def test_a_proposed_view_can_be_made_as_it_is_printed(unasked):
    [view] = proposals(unasked, *[BY_KIND] * 20)
    assert (view["kind"], view["recordPreservingJoins"]) == ("view", ["shops"])
    printed = run_command("advise", "--controller", unasked.controller.url).stdout
    assert "x faster for 20 recent queries" in printed

    unasked.rows(printed.partition("run: ")[2])
    [name] = listed(unasked)
    star.refresh(unasked, name)
    assert views_of(unasked, BY_KIND) == [name]
    assert proposals(unasked) == []
    unasked.rows(f"DROP MATERIALIZED VIEW {name}")
    assert run_command("advise", "nowhere", "--controller", unasked.controller.url).returncode != 0


def test_it_adds_within_the_budget_and_removes_what_goes_unused(gamay):
    create_tables(gamay)
    by_hand = config_of(gamay)
    by_hand["tableIndexConfig"] = {"invertedIndexColumns": ["units"]}
    gamay.controller.call("PUT", "/tables/sales", by_hand)

    def added_after(*queries):
        for sql in queries:
            checked(gamay, sql)
        return added(gamay)

    automate(gamay, storageBudget="20K")
    wait_for("a view", lambda: added_after(BY_KIND, A_WORD) == ["view"])
    wait_for("its use", lambda: views_of(gamay, BY_KIND))
    automate(gamay, storageBudget="10M")
    wait_for("an index", lambda: added_after(BY_KIND, A_WORD) == ["text", "view"])
    wait_for("its building", lambda: ("note", "text_index") in gamay.stored_indexes("sales"))

    automate(gamay, removeUnusedAfter="15s" if IS_SANITIZED else "2s")
    wait_for("the index to go", lambda: added_after(BY_KIND) == ["view"])
    wait_for("its removal", lambda: ("note", "text_index") not in gamay.stored_indexes("sales"))
    wait_for("the view to go", lambda: added(gamay) == [] and listed(gamay) == {})
    assert config_of(gamay)["tableIndexConfig"] == by_hand["tableIndexConfig"]


def test_it_merges_a_streams_small_segments(gamay):
    advisor = "advisor.automatic = true, advisor.storageBudget = '1M', advisor.period = '1s'"
    star.create_sales(gamay, f"{star.streamed(100)}, {advisor}")
    gamay.append("sales", sales(0, 950))
    totals = "SELECT COUNT(*), SUM(n) FROM sales"

    def sealed_count():
        assert gamay.rows(totals, STANDARD) == [[950, sum(range(950))]]
        return gamay.segment_counts("sales")[0]

    wait_for(
        "the merge",
        lambda: (
            "merged" in str(gamay.controller.call("GET", "/segments/sales")) and sealed_count() <= 2
        ),
    )


def test_the_automatic_mode_needs_a_budget(gamay):
    [exception] = gamay.query("CREATE TABLE t (a INT) WITH (advisor.automatic = true)")[
        "exceptions"
    ]
    assert "say how much the advisor may add" in exception["message"]


def test_the_rows_that_a_join_gave_correct_its_next_plan(gamay):
    gamay.rows("CREATE TABLE pairs (a INT, b INT)")
    gamay.add_segment("pairs", [{"a": n % 300, "b": n % 300} for n in range(3000)])
    # The estimate cannot know that the second condition fails wherever the first holds.
    sql = "SELECT MAX(x.a) FROM pairs x JOIN pairs y ON x.a = y.a AND x.b + y.b <> 2 * x.a"

    def estimate():
        [join] = [row[0] for row in gamay.rows(f"EXPLAIN {sql}", STANDARD) if "JOIN_" in row[0]]
        return int(join.rpartition("estimated:")[2].rstrip("]"))

    assert estimate() > 1000
    assert gamay.rows(sql, STANDARD) == [[None]]
    assert estimate() == 1
