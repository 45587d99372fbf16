"""The console, in headless Chromium. GAMAY_SCREENSHOTS names a folder for pictures of its pages."""

import csv
import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness.gamay import Gamay
from tests.harness.kafka import Topic
from tests.harness.network import HOST, Endpoint
from tests.harness.security import Security, as_user, password_of
from tests.harness.slow_query import ENDLESS, create_lists
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

MARKUP = "<img/src=x/onerror=alert(1)>"
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]
expect.set_options(timeout=PATIENCE_SECONDS * 250)


@pytest.fixture(scope="module")
def browser(tool):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET_FLAGS)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a dialog, or a request to any other host."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 760}) as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("dialog", faults.append)
        opened.on("request", lambda request: HOST in request.url or faults.append(request.url))
        yield opened
    assert faults == []


@pytest.fixture
def gamay(tmp_path):
    with Gamay(tmp_path) as process:
        yield process


def photograph(page, name):
    if folder := os.environ.get("GAMAY_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def run(page, sql):
    page.get_by_label("SQL").fill(sql)
    page.get_by_label("SQL").press("Control+Enter")


def test_from_a_file_to_a_chart(gamay, page, tmp_path):
    rows = [["Lyon", 30, "=1+1"], ["Lyon", 12, MARKUP], ["Dijon", 7, 'a "b"\nc']]
    file = tmp_path / "Wine Sales.csv"
    with file.open("w", newline="") as output:
        csv.writer(output).writerows([["city", "bottles", MARKUP], *rows])
    page.goto(f"{gamay.controller.url}/#/new")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(
        page.get_by_role("row", name=re.compile(r"bottles (INT|LONG) dimension"))
    ).to_be_visible()
    photograph(page, "new-table")
    click(page, "Create table")
    expect(page.get_by_label("Columns").get_by_role("row", name="bottles")).to_contain_text(
        "forward index"
    )
    expect(page.get_by_label("Segments")).to_contain_text("sealed")
    photograph(page, "table")

    click(page, "Query it")
    click(page, "Run")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.locator("main img").count() == 0
    with page.expect_download() as download:
        click(page, "Export CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as exported:
        assert [row[2] for row in csv.reader(exported)][1:] == ["'=1+1", MARKUP, 'a "b"\nc']

    sql = "SELECT city, SUM(bottles) AS sold, 9007199254740993 AS big FROM Wine_Sales GROUP BY city"
    run(page, sql)
    expect(page.get_by_role("row", name="Lyon 42 9007199254740993")).to_be_visible()
    page.get_by_role("tab", name="Chart").click()
    page.get_by_label("Values").select_option("sold")
    bar_pixels = """canvas => canvas.getContext('2d')
        .getImageData(0, 0, canvas.width, canvas.height)
        .data.filter((value, i, all) => i % 4 == 0 && value == 0xb0 && all[i + 1] == 0x2a).length"""
    wait_for("the bars", lambda: page.locator("canvas").evaluate(bar_pixels) > 10_000)
    page.get_by_role("tab", name="Plan").click()
    expect(page.locator(".step", has_text="PROJECT").last).to_contain_text(
        re.compile(r"3 rows[\d.]+ ms")
    )
    page.get_by_role("tab", name="History").click()
    expect(page.locator(".entry").first).to_have_text(sql)


def test_the_editor_completes_names_and_marks_an_error(gamay, page):
    gamay.rows("CREATE TABLE penguins (flipper INT)")
    page.goto(gamay.controller.url)
    editor = page.get_by_label("SQL")
    expect(editor).to_contain_text("penguins")
    editor.fill("SELECT * FROM penguins WHERE ")
    editor.press_sequentially("fli")
    page.get_by_role("option", name="flipper").click()
    expect(editor).to_have_text("SELECT * FROM penguins WHERE flipper")
    run(page, "SELECT 1,\n '😀', fliper FROM penguins")
    expect(page.locator(".cm-lintRange-error")).to_have_text("fliper")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'flipper'")
    photograph(page, "error")


def test_a_table_from_a_topic_shows_its_lag_and_rejected_rows(gamay, page, kafka):
    topic = Topic(kafka.port, partitions=2)

    def produce(partition, count):
        topic.produce(
            (partition, json.dumps({"page": "/", "ms": n}).encode()) for n in range(count)
        )

    produce(0, 5)
    topic.produce([(0, MARKUP.encode())])
    page.goto(f"{gamay.controller.url}/#/new")
    for label, text in (("Name", "clicks"), ("Brokers", topic.brokers), ("Topic", topic.name)):
        page.get_by_label(label, exact=True).fill(text)
    click(page, "Infer from the topic")
    expect(page.get_by_role("row", name="ingested_at")).to_be_visible()
    click(page, "Create table")
    expect(page.get_by_role("heading", name="clicks", exact=True)).to_be_visible()
    gamay.wait_for_count("clicks", 5)

    page.get_by_role("link", name="streams").click()
    expect(
        page.get_by_label("Rejected rows").get_by_role("cell", name=MARKUP, exact=True)
    ).to_be_visible()
    lags = page.get_by_label("Consumers").locator("td:nth-child(6)")
    expect(lags).to_have_text(["0", "0"])
    gamay.controller.call("POST", "/tables/clicks/pauseConsumption")
    wait_for(
        "the pause",
        lambda: not gamay.controller.call("GET", "/tables/clicks/pauseStatus")["consumingSegments"],
    )
    produce(1, 1234)
    expect(lags).to_have_text(["0", "1,234"])
    photograph(page, "streams")
    gamay.controller.call("POST", "/tables/clicks/resumeConsumption")
    expect(lags).to_have_text(["0", "0"])


def test_advice_and_views_are_shown_as_text(gamay, page):
    gamay.rows("CREATE TABLE t (a INT, note STRING)")
    gamay.add_segment("t", [{"a": n % 7, "note": f"{MARKUP} w{n}"} for n in range(20_000)])
    gamay.rows("CREATE MATERIALIZED VIEW totals AS SELECT a, COUNT(*) AS n FROM t GROUP BY a")
    gamay.rows("REFRESH MATERIALIZED VIEW totals")
    gamay.rows(f"SELECT REPEAT('{MARKUP}', a), SUM(a) FROM t GROUP BY 1")
    gamay.rows("SELECT a FROM t WHERE TEXT_MATCH(note, 'w7')")
    page.goto(f"{gamay.controller.url}/#/advice")
    expect(page.get_by_role("row", name="text index on note")).to_contain_text("/fieldConfigList")
    expect(page.get_by_role("row", name="totals")).to_contain_text("1 of 1")
    assert page.locator("main img").count() == 0
    photograph(page, "advice")


def test_signing_in_the_cluster_and_cancelling_a_query(page, tmp_path):
    security = Security(tmp_path)
    with Gamay(
        tmp_path, *security.user_flags, connect=lambda port: Endpoint(port, None, as_user("admin"))
    ) as gamay:
        create_lists(gamay)
        page.goto(gamay.controller.url)
        page.get_by_label("User").fill("admin")
        page.get_by_label("Password or token").fill("guess")
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("is wrong")
        photograph(page, "login")
        page.get_by_label("User").fill("admin")
        page.get_by_label("Password or token").fill(password_of("admin"))
        click(page, "Sign in")

        run(page, f"SET timeoutMs = 100000; SET maxExecutionThreads = 1; {ENDLESS}")
        page.get_by_role("link", name="queries").click()
        page.get_by_label("Running").get_by_role("button", name="Cancel").click()
        expect(page.get_by_label("Finished")).to_contain_text("the query was cancelled")
        photograph(page, "queries")
        page.get_by_role("link", name="tasks").click()
        expect(page.get_by_text("No task has run.")).to_be_visible()
        page.get_by_role("link", name="cluster").click()
        expect(page.get_by_text("Healthy")).to_be_visible()
        photograph(page, "cluster")
        click(page, "Sign out")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_a_real_page_of_another_origin_is_refused(gamay, page):
    page.goto(f"{gamay.broker.url}/health")
    post = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 0)"
    page.evaluate(
        post, [f"{gamay.controller.url}/sql", json.dumps({"sql": "CREATE TABLE t (a INT)"})]
    )
    assert "request denied" in gamay.log()
    assert gamay.rows("SHOW TABLES") == []
