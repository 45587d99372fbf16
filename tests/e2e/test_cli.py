"""`gamay quickstart`, `gamay sql`, and the examples in schemas/ and configs/."""

import os
import re
import signal
import subprocess

from tests.harness.gamay import Gamay, run_command
from tests.harness.network import free_ports
from tests.harness.paths import BINARY, ROOT
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

RUNNING = "Gamay is running"


def sql(gamay, *arguments):
    return run_command("sql", "--broker", gamay.broker.url, *arguments)


def wait_for_tours(quickstart, count):
    wait_for("the tour", quickstart.log, lambda log: log.count(RUNNING) == count)


def test_quickstart_shows_live_data_and_can_be_repeated(tmp_path):
    with Gamay(tmp_path, command="quickstart") as quickstart:
        wait_for_tours(quickstart, 1)
        assert re.findall(r"\((\d+) rows, \d+ ms\)", quickstart.log()) == ["5", "3", "4"]
        first = quickstart.count("requests")
        later = wait_for("more events", lambda: quickstart.count("requests"), lambda n: n > first)

        quickstart.crash_and_restart()
        wait_for_tours(quickstart, 2)
        assert quickstart.count("sales") == 100_000
        assert quickstart.count("requests") > later

        job = [
            "-jobSpecFile",
            "configs/sales_job.yaml",
            "-controllerURI",
            quickstart.controller.url,
        ]
        done = run_command("LaunchDataIngestionJob", *job, cwd=ROOT)
        assert done.returncode == 0, done.stdout
        quickstart.wait_for_count("sales", 100_003)


def test_quickstart_removes_its_temporary_folder_on_ctrl_c(tmp_path):
    command = [BINARY, "quickstart", "--controller-port", "0", "--broker-port", "0"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(RUNNING in line for line in process.stdout)
            assert len(list(tmp_path.iterdir())) == 1
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


def test_the_kafka_example_is_a_valid_config(gamay):
    gamay.controller.call("POST", "/schemas", (ROOT / "schemas/requests.json").read_bytes())
    config = (ROOT / "configs/requests_kafka.json").read_bytes()
    assert gamay.controller.send("POST", "/tables/validate", config).status == 200


def test_sql_prints_a_table_in_the_standard_dialect(gamay):
    done = sql(gamay, "SELECT 12345 AS n, 'a\tb' AS word, NULL AS missing, 1e10 AS big")
    assert done.returncode == 0
    assert done.stdout.splitlines()[:3] == [
        "    n  word  missing     big",
        "-----  ----  -------  ------",
        "12345  a\\tb  NULL     1.0E10",
    ]
    query = "SELECT 'a' LIKE 'A'"
    assert "false" in sql(gamay, query).stdout
    assert "true" in sql(gamay, "--dialect", "single-stage", query).stdout
    assert "true" in sql(gamay, f"SET dialect='single-stage'; {query}").stdout


def test_sql_points_at_an_error(gamay):
    done = sql(gamay, "SELECT 1,\n  'é' FROM nowhere")
    assert done.returncode == 1
    assert done.stdout.startswith("gamay: error 190: line 2, column 12: ")
    assert done.stdout.splitlines()[1:] == ["    'é' FROM nowhere", "             ^"]


def test_sql_says_when_there_is_no_broker(gamay):
    for port in (free_ports(1)[0], gamay.controller.port):
        done = run_command("sql", "--broker", f"localhost:{port}", "SELECT 1")
        assert done.returncode == 1
        assert f"localhost:{port}" in done.stdout
        assert "--broker" in done.stdout


def test_wrong_arguments_exit_with_two():
    assert run_command("--version").stdout.startswith("gamay 0.")
    assert "did you mean quickstart?" in run_command("QuickStart").stdout
    for arguments in (
        [],
        ["sql", "--format", "x"],
        ["sql", "--dialect", "x", "SELECT 1"],
        ["nonsense"],
    ):
        assert run_command(*arguments).returncode == 2
