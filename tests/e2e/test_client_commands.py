"""The prompt, output formats, the native verbs, `check` and `compare`."""

import csv
import io
import json
import os
import pty
import re
import select
import subprocess

import pytest

from tests.harness.gamay import Gamay, run_command
from tests.harness.paths import BINARY, ROOT, SHARED
from tests.harness.slow_query import ENDLESS, create_lists
from tests.harness.waiting import wait_for


def environment_for(gamay):
    return {"GAMAY_BROKER": gamay.broker.url, "GAMAY_CONTROLLER": gamay.controller.url}


def run(gamay, *arguments, status=0, stdin=""):
    done = run_command(*arguments, environment=environment_for(gamay), stdin=stdin, cwd=ROOT)
    assert done.returncode == status, done.stdout
    return done.stdout


def test_csv_and_json_keep_text_as_text(gamay):
    sql = """SELECT '=1+1' AS "@a", -5 AS n, 'x,"y"\nz' AS t, '' AS e, NULL AS z,
        9007199254740993 AS big"""
    text = run(gamay, "sql", "--format", "csv", sql)
    assert list(csv.reader(io.StringIO(text))) == [
        ["'@a", "n", "t", "e", "z", "big"],
        ["'=1+1", "-5", 'x,"y"\nz', "", "", "9007199254740993"],
    ]
    assert ',"",,' in text
    row = {"@a": "=1+1", "n": -5, "t": 'x,"y"\nz', "e": "", "z": None, "big": 9007199254740993}
    assert json.loads(run(gamay, "sql", "--format", "json", sql)) == [row]
    assert json.loads(run(gamay, "sql", "--format", "json", "SELECT 1 LIMIT 0")) == []


def test_a_script_runs_until_its_first_error(gamay):
    script = (
        "SELECT ';' AS a; -- ; a comment\nSET dialect = 'single-stage';\n"
        "SELECT 2 AS b;\nSELECT x;\nSELECT 4"
    )
    output = run(gamay, "sql", "--format", "csv", stdin=script, status=1)
    assert output.startswith('a\n";"\nb\n2\ngamay: the statement at line 4: error 710')


class Terminal:
    def __init__(self, gamay, home):
        self._descriptor, inner = pty.openpty()
        environment = environment_for(gamay) | {"HOME": str(home), "TERM": "dumb"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "--wait", BINARY, "sql"],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            env=environment,
        )
        os.close(inner)
        self.type("", until="gamay> ")

    def type(self, keys, until):
        os.write(self._descriptor, keys.encode())
        screen = ""

        def look():
            nonlocal screen
            if select.select([self._descriptor], [], [], 0)[0]:
                screen += os.read(self._descriptor, 65536).decode()
            return screen

        wait_for(until, look, lambda seen: re.search(until, seen, re.S), patience=30)

    def leave(self):
        os.write(self._descriptor, b"\\q\n")
        assert self.process.wait(30) == 0
        os.close(self._descriptor)


def test_the_prompt_completes_remembers_and_gives_up(gamay, tmp_path):
    create_lists(gamay)
    terminal = Terminal(gamay, tmp_path)
    terminal.type(
        "CREATE TABLE penguins (flipper INT) WITH (note = 'hunter2');\n", "created.*gamay> "
    )
    terminal.type("SELECT COUNT(flip\t) + 41 AS n\n", "flipper.*-> ")
    terminal.type("FROM peng\t;\n", r"41\r\n\(1 row.*gamay> ")
    terminal.type("SELECT nope;\n", r"error 710.*\^.*gamay> ")
    terminal.type(f"SET timeoutMs = 100000; {ENDLESS};\n", "GROUP BY")
    wait_for("the query", lambda: gamay.broker.call("GET", "/queries"))
    terminal.type("\x03", "given up.*gamay> ")
    wait_for("its end", lambda: not gamay.broker.call("GET", "/queries"))
    terminal.type("\\format json\nSELECT 7 AS seven;\n", '{"seven":7}.*gamay> ')
    terminal.leave()

    history = tmp_path / ".gamay_history"
    assert ("hunter2" in history.read_text(), history.stat().st_mode & 0o077) == (False, 0)
    terminal = Terminal(gamay, tmp_path)
    terminal.type("\x10\n", r"seven\r\n-+\r\n +7.*gamay> ")
    terminal.leave()


def test_native_verbs_manage_and_fill_tables(gamay, tmp_path):
    run(gamay, "table", "create", "configs/sales_offline.json", "schemas/sales.json")
    run(gamay, "table", "create", "schemas/requests.json", "configs/requests_local.json")
    run(gamay, "ingest", "sales", "configs/sales_data")
    lines = tmp_path / "lines.json"
    lines.write_text('{"status": 200}\n{"status": "high"}\n')
    assert "line 2" in run(gamay, "ingest", "requests", lines, status=3)
    assert (gamay.count("sales"), gamay.count("requests")) == (3, 1)
    assert "All is well" in run(gamay, "status")

    def states():
        return [
            each["state"] for each in json.loads(run(gamay, "table", "list", "--format", "json"))
        ]

    run(gamay, "table", "pause", "requests")
    run(gamay, "table", "disable", "sales")
    assert states() == ["PAUSED", "DISABLED"]
    for verb, table in (("resume", "requests"), ("enable", "sales"), ("reload", "sales")):
        run(gamay, "table", verb, table)
    assert states() == ["ENABLED", "ENABLED"]
    statement = run(gamay, "table", "show", "sales")
    run(gamay, "table", "drop", "sales")
    assert "no table 'sales'" in run(gamay, "table", "drop", "sales", status=1)
    run(gamay, "sql", stdin=statement)
    assert gamay.count("sales") == 0
    run(gamay, "table", "frobnicate", status=2)


def test_each_commands_help_has_an_example_with_real_flags():
    listing = run_command("--help").stdout.split("SUBCOMMANDS:")[1].split("Examples:")[0]
    commands = re.findall(r"^  (\w+)", listing, re.M)
    assert len(commands) > 20
    for command in commands:
        flags, example = run_command(command, "--help").stdout.split("Example:")
        assert f"gamay {command}" in example
        assert [
            each for each in re.findall(r" (--?[a-zA-Z-]+)", example) if each not in flags
        ] == []


def test_check_judges_each_key_and_query(tmp_path):
    config = json.loads((ROOT / "configs/sales_offline.json").read_text())
    config["tableIndexConfig"] |= {"loadMode": "MMAP", "typo": "x\ny"}
    config["ingestionConfig"] = {
        "transformConfigs": [{"columnName": "country", "transformFunction": "Groovy({a}, a)"}]
    }
    config["segmentsConfig"]["replication"] = "many"
    (tmp_path / "table.json").write_text(json.dumps(config))
    (tmp_path / "job.yaml").write_text((ROOT / "configs/sales_job.yaml").read_text() + "typo: 1\n")
    (tmp_path / "queries.sql").write_text(
        "SET numGroupsLimit = 5;\nSELECT country FROM sales;\nSELECT `a` FROM sales;\n"
        "SELECT frob(country) FROM sales;\nSELECT 1 FROM elsewhere"
    )
    done = run_command(
        "check", "queries.sql", "job.yaml", "table.json", ROOT / "schemas/sales.json", cwd=tmp_path
    )
    assert done.returncode == 3
    for finding in [
        r"honoured +segmentsConfig.timeColumnName",
        r"honoured +tableSpec.tableName",
        r"refused +segmentsConfig.replication: ",
        r"refused +ingestionConfig.transformConfigs\[0\].*Groovy",
        r"ignored +typo: unknown key",
        r"ignored +tableIndexConfig.loadMode: ",
        r"honoured +line 1: SET",
        r"ignored +line 1: the option numGroupsLimit",
        r"refused +line 3: .*unexpected character",
        r"refused +line 4: .*unknown function 'frob'",
        r"unchecked +line 5: ",
    ]:
        assert re.search(finding, done.stdout), (finding, done.stdout)
    assert (
        run_command("check", *ROOT.glob("schemas/*"), *ROOT.glob("configs/*.json")).returncode == 0
    )
    assert run_command("check", tmp_path / "absent.json").returncode == 1


def test_check_reads_files_as_other_systems_save_them(tmp_path):
    (tmp_path / "SALES.JSON").write_text((ROOT / "schemas/sales.json").read_text())
    (tmp_path / "q.sql").write_bytes(b"SELECT 1;\r-- A note.\rSELECT nope FROM sales;\r")
    done = run_command("check", "SALES.JSON", "q.sql", cwd=tmp_path)
    assert re.search("refused .*unknown column 'nope'", done.stdout)


@pytest.mark.skipif(not SHARED.exists(), reason="needs Pinot's examples")
def test_check_agrees_with_the_controller_on_pinots_examples(gamay):
    verdicts = set()
    for config in sorted(SHARED.glob("pinot-examples/**/*_table_config.json")):
        schemas = list(config.parent.glob("*_schema.json"))
        table = json.loads(config.read_text())
        if (
            len(schemas) != 1
            or json.loads(schemas[0].read_text())["schemaName"] != table["tableName"]
        ):
            continue
        bundle = {
            "tableName": table["tableName"],
            "schema": json.loads(schemas[0].read_text()),
            table["tableType"].lower(): table,
        }
        is_taken = gamay.controller.send("POST", "/tableConfigs/validate", bundle).status == 200
        assert run_command("check", config, schemas[0]).returncode == (0 if is_taken else 3), config
        verdicts.add(is_taken)
    assert verdicts == {True, False}


def test_compare_reports_what_differs(gamay, tmp_path):
    queries = tmp_path / "queries.sql"
    with Gamay(tmp_path / "other") as other:
        for each, rows in ((gamay, [(1, 0.3), (2, 1.0)]), (other, [(2, 1.0), (1, 0.1 + 0.2)])):
            each.rows("CREATE TABLE t (n LONG, x DOUBLE)")
            each.add_segment("t", [{"n": n, "x": x} for n, x in rows])
        other.rows("CREATE TABLE extra (n LONG)")

        def compare(text, status, *flags):
            queries.write_text(text)
            return run(
                gamay, "compare", queries, "--other", other.broker.url, *flags, status=status
            )

        assert "0 of 2 queries differ" in compare("SELECT * FROM t; SELECT COUNT(*) FROM t", 0)
        assert "[1,0.3] against [1,0.30000000000000004]" in compare(
            "SELECT * FROM t", 3, "--tolerance", "0"
        )
        assert "only the first fails: error 190" in compare('{"sql": "SELECT * FROM extra"}\n', 3)
        assert "[1] against [2]" in compare("SELECT n FROM t LIMIT 1", 3)
        assert "not replayed" in compare("DROP TABLE t", 1)
