"""Runs Pinot's conformance kit against a private standalone and a private cluster, side by side.

It uses the kit's own loader and checker, but not its `run`, which takes one step at a time. In a
cluster each segment's load is several commits that every node must read, and loads that overlap
share those reads.
"""

import argparse
import importlib
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tests.harness.cluster import Cluster
from tests.harness.gamay import Client, Gamay
from tests.harness.paths import SHARED
from tests.harness.services import running
from tests.harness.waiting import PATIENCE_SECONDS

KIT = SHARED / "conformance"
EXCEPTIONS = Path(__file__).with_name("conformance_exceptions.toml")
EXCEPTED_SHARE_MAX = 0.01
LOADS_AT_ONCE = 16
QUERIES_AT_ONCE = 4

type Case = Any  # The kit's, which is not there to be type-checked.


def kit_module(name: str) -> Any:
    sys.dont_write_bytecode = True
    if str(KIT) not in sys.path:
        sys.path.append(str(KIT))
    return importlib.import_module(f"kit.{name}")


def read_cases() -> list[Case]:
    suite, root = kit_module("suite"), KIT / "suites"
    paths = suite.find_suites(root)
    return [case for name, path in paths.items() for case in suite.load_cases(root, name, path)]


def read_exceptions() -> dict[str, str]:
    """The reason for each case that is expected to fail."""
    groups = tomllib.loads(EXCEPTIONS.read_text()).get("exception", [])
    return {case: group["reason"] for group in groups for case in group["cases"]}


def faults_of_list(exceptions: Mapping[str, str], ids: Sequence[str]) -> list[str]:
    faults = [f"{each} is listed, but is no case" for each in exceptions if each not in ids]
    if len(exceptions) >= EXCEPTED_SHARE_MAX * len(ids):
        faults.append(f"{len(exceptions)} exceptions are not under 1% of {len(ids)} cases")
    return faults


def faults_of_run(failures: Mapping[str, str | None], exceptions: Mapping[str, str]) -> list[str]:
    """`failures` has what is wrong with each answer, or None."""
    return [
        f"{each}: {failure or 'it passes, so take it out of ' + EXCEPTIONS.name}"
        for each, failure in failures.items()
        if (failure is None) == (each in exceptions)
    ]


def run_cases(gamay: Client, cases: Sequence[Case]) -> dict[str, str | None]:
    kit, check = kit_module("client"), kit_module("compare").check
    client = kit.Client(gamay.controller.url, gamay.broker.url, PATIENCE_SECONDS)
    tables = {table.name: table for case in cases for table in case.tables}
    with ThreadPoolExecutor(LOADS_AT_ONCE) as pool:
        list(pool.map(client.load_table, tables.values()))

    def failure_of(case: Case) -> str | None:
        try:
            failure: str | None = check(case, client.query(case.sql, case.options))
        except kit.ServerError as error:
            return str(error)
        return failure

    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        return dict(zip((case.id for case in cases), pool.map(failure_of, cases), strict=True))


@contextmanager
def started(servers: int) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if servers == 0:
            with Gamay(folder) as standalone:
                yield standalone
            return
        with (
            running("zookeeper", folder) as zookeeper,
            Cluster(folder, zookeeper.port, controllers=1, servers=servers) as cluster,
        ):
            yield cluster


def run_on(servers: int, cases: Sequence[Case], exceptions: Mapping[str, str]) -> list[str]:
    place = f"{servers} servers" if servers else "standalone"
    start = time.monotonic()
    with started(servers) as gamay:
        failures = run_cases(gamay, cases)
    passed = sum(failure is None for failure in failures.values())
    listed = len(failures.keys() & exceptions.keys())
    seconds = time.monotonic() - start
    print(f"{place}: {passed} of {len(cases)} pass, {listed} are excepted ({seconds:.0f} s)")
    return [f"{place}: {fault}" for fault in faults_of_run(failures, exceptions)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="GLOB", help="of case ids; by default, all")
    parser.add_argument("--servers", type=int, help="run only on so many; 0 is a standalone")
    arguments = parser.parse_args()
    if not KIT.exists():
        print(f"SKIPPED: the conformance kit is not at {KIT}")
        return 0

    cases, exceptions = read_cases(), read_exceptions()
    faults = faults_of_list(exceptions, [case.id for case in cases])
    globs = arguments.only or ["*"]
    chosen = [case for case in cases if any(fnmatchcase(case.id, glob) for glob in globs)]
    if not chosen:
        parser.error("no case's id matches")
    server_counts = [0, 3] if arguments.servers is None else [arguments.servers]
    with ThreadPoolExecutor() as pool:
        for found in pool.map(lambda count: run_on(count, chosen, exceptions), server_counts):
            faults += found
    for fault in faults:
        print(f"FAIL {fault:.400}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
