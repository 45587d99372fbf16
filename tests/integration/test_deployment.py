"""Each file under deploy/ with its own tool, the OpenAPI document, and the tarball."""

import json
import re
import shlex
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from openapi_spec_validator import validate

from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay, run_command
from tests.harness.network import HOST, Endpoint, free_ports
from tests.harness.paths import BINARY, ROOT
from tests.harness.waiting import wait_for

DEPLOY = ROOT / "deploy"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_flags(arguments):
    known = re.findall(r"--[a-z-]+", run_command(arguments[0], "--help").stdout)
    given = [each.split("=")[0] for each in arguments if each.startswith("--")]
    assert given
    assert set(given) <= set(known), arguments


def test_the_openapi_document_has_just_the_routes_of_each_role(tmp_path, zookeeper):
    with Cluster(tmp_path, zookeeper.port, controllers=1, servers=1) as cluster:
        document = yaml.safe_load(cluster.controller.send("GET", "/openapi.yaml").body)
        served = {
            (node.id.split("_")[0].lower(), route["method"].lower(), route["path"], route["needs"])
            for node in cluster.nodes
            for route in node.endpoint.call("GET", "/routes")
        }
    assert document == yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
    validate(document)
    assert served == {
        (role, method, path, operation["x-needs"])
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
        for role in operation["tags"]
    }


def test_the_helm_chart():
    chart = DEPLOY / "helm/gamay"
    needed = ["--set", "zookeeper=zk:2181,deepStore=s3://b/p"]
    secured = (
        "security.secret=s,security.tlsSecret=t,security.zookeeperLogin=true,environmentSecret=e"
    )
    assert (
        subprocess.run(
            ["helm", "template", chart, *needed], capture_output=True, check=False
        ).returncode
        != 0
    )
    for security in (secured, "security.allowUnauthenticated=true"):
        output_of("helm", "lint", "--strict", chart, *needed, "--set", security)
        objects = yaml.safe_load_all(
            output_of("helm", "template", chart, *needed, "--set", security)
        )
        pods = [
            each["spec"]["template"]["spec"] for each in objects if each["kind"] == "StatefulSet"
        ]
        assert len(pods) == 4
        for pod in pods:
            check_flags(pod["containers"][0]["args"])


def test_the_compose_file_and_the_dockerfile():
    config = json.loads(
        output_of("docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--format", "json")
    )
    nodes = [each for each in config["services"].values() if each["image"] == "gamay"]
    assert len(nodes) == 5
    for node in nodes:
        check_flags(node["command"])
    assert {
        port["host_ip"] for each in config["services"].values() for port in each.get("ports", [])
    } == {HOST}
    assert (
        output_of(ROOT / "scripts/console", "check-dockerfile", DEPLOY / "Dockerfile").strip() == ""
    )
    check_flags(json.loads((DEPLOY / "Dockerfile").read_text().split("CMD")[1]))


def test_the_systemd_units(tool, tmp_path):
    for source, name in (
        ("gamay.service", "gamay.service"),
        ("gamay@.service", "gamay@server.service"),
    ):
        text = (DEPLOY / "systemd" / source).read_text()
        (tmp_path / name).write_text(text.replace("/usr/local/bin/gamay", str(BINARY)))
        done = subprocess.run(
            [tool("systemd-analyze"), "verify", tmp_path / name],
            capture_output=True,
            text=True,
            check=True,
        )
        assert name not in done.stderr
        check_flags(shlex.split(re.search("ExecStart=(.*)", text)[1].replace("%i", "server"))[1:])


def test_prometheus_scrapes_it_and_takes_the_rules_and_the_dashboards_queries(tmp_path):
    rules = DEPLOY / "monitoring/alerts.yaml"
    alerts = [rule["expr"] for rule in yaml.safe_load(rules.read_text())["groups"][0]["rules"]]
    panels = json.loads((DEPLOY / "monitoring/grafana-dashboard.json").read_text())["panels"]
    graphs = [
        each["expr"].replace("$__rate_interval", "1m")
        for panel in panels
        for each in panel["targets"]
    ]
    with Gamay(tmp_path) as gamay, closing(Endpoint(free_ports(1)[0])) as prometheus:
        gamay.rows("CREATE TABLE t (ts TIMESTAMP) WITH (streamType = 'local')")
        gamay.append("t", [{}])
        gamay.count("t")
        scraping = {
            "job_name": "gamay",
            "scrape_interval": "200ms",
            "static_configs": [{"targets": [f"{HOST}:{gamay.broker.port}"]}],
        }
        (tmp_path / "prometheus").mkdir()
        (tmp_path / "prometheus/prometheus.yml").write_text(
            json.dumps({"rule_files": [str(rules)], "scrape_configs": [scraping]})
        )

        def series(expression):
            try:
                reply = prometheus.send("GET", "/api/v1/query?" + urlencode({"query": expression}))
            except ConnectionError:
                return None
            assert reply.status in (200, 503), reply.body
            return reply.json()["data"]["result"] if reply.status == 200 else None

        with subprocess.Popen(
            ["prometheus", f"--web.listen-address={HOST}:{prometheus.port}", "--log.level=error"],
            cwd=tmp_path / "prometheus",
        ) as server:
            try:
                for graph in graphs:
                    wait_for(graph, lambda graph=graph: series(graph), patience=60)
                for alert in alerts:
                    assert all(map(series, re.findall(r"gamay_\w+", alert))), alert
                [group] = prometheus.call("GET", "/api/v1/rules")["data"]["groups"]
                assert len(group["rules"]) == len(alerts)
            finally:
                server.kill()


@pytest.mark.skipif(ROOT / "build/release/gamay" != BINARY, reason="packages the release build")
def test_the_tarball_runs_the_quickstart_elsewhere_with_an_empty_environment(tmp_path):
    archive = (
        ROOT / output_of("make", "--silent", "--old-file=all", "package", cwd=ROOT).split()[-1]
    )
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path / "else where", filter="data")
    [binary] = tmp_path.glob("else where/*/bin/gamay")
    controller, broker = free_ports(2)
    flags = [f"--controller-port={controller}", f"--broker-port={broker}"]
    with subprocess.Popen(
        [binary, "quickstart", *flags], env={}, cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("Gamay is running" in line for line in process.stdout)
            sql = ["sql", "--broker", f"{HOST}:{broker}", "--format", "csv"]
            assert (
                output_of(binary, *sql, "SELECT COUNT(*) AS n FROM sales", env={}) == "n\n100000\n"
            )
            mapped = set(re.findall(r"/.*\.so\b.*", Path(f"/proc/{process.pid}/maps").read_text()))
            outside = {Path(path).name for path in mapped if not path.startswith(str(tmp_path))}
            assert all(
                re.match(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|util)\.so", name)
                for name in outside
            ), outside
        finally:
            process.terminate()
    assert process.returncode == 0
