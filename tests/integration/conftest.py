import os
import shutil
import subprocess

import pytest

from tests.harness.paths import ROOT
from tests.harness.services import running


@pytest.fixture(scope="session")
def tool():
    """Finds a program of the machine's. Without it a test is skipped, but never in CI."""

    def find(name):
        if (path := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("GAMAY_REQUIRE_TOOLS") else pytest.skip)(f"needs {name}")
        return path

    return find


@pytest.fixture(scope="session")
def java():
    """Runs one of the programs beside this file, with the Java clients, and gives its lines."""
    scripts = ROOT / "scripts"
    jars = subprocess.check_output([scripts / "jars", "clients"], text=True).strip()
    command = [scripts / "env", "--file", scripts / "service-packages/java.yml", "java"]
    command += [
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-Duser.timezone=UTC",
        "-Dstdout.encoding=UTF-8",
        "-cp",
        f"{jars}/*",
    ]

    def run(program, *arguments):
        source = ROOT / "tests/integration" / program
        done = subprocess.run(
            [*command, source, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return [
            line.removeprefix("> ") for line in done.stdout.splitlines() if line.startswith("> ")
        ]

    return run


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with running("kafka", tmp_path_factory.mktemp("services")) as service:
        yield service


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with running("zookeeper", tmp_path_factory.mktemp("services")) as service:
        yield service
