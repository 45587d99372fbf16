"""Gamay processes of a test's own, and the REST calls that tests share."""

import json
import os
import re
import signal
import subprocess
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

from tests.harness.network import Endpoint, Reply, free_ports
from tests.harness.paths import BINARY
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

type Json = dict[str, Any]
type Connect = Callable[[int], Endpoint]

_ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
    "AWS_ACCESS_KEY_ID": "gamay-test",  # Those of scripts/services' MinIO.
    "AWS_SECRET_ACCESS_KEY": "gamay-test-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "TZ": "UTC",
}


class QueryError(Exception):
    """A query that had to succeed came back with exceptions."""


def run_command(
    *arguments: object,
    cwd: Path | None = None,
    environment: Mapping[str, str] = _ENVIRONMENT,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    """Runs `gamay ARGUMENTS` to its end. Both output streams are in the result's stdout."""
    return subprocess.run(
        [BINARY, *map(str, arguments)],
        cwd=cwd,
        env=environment,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=10 * PATIENCE_SECONDS,
        check=False,
    )


def json_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


class Process(ABC):
    """Keeps its data and log under `folder`.

    Leaving the `with` block stops the process, and raises unless it then exits with status 0: so
    every test also checks that nothing crashed.
    """

    def __init__(self, folder: Path, command: str, *flags: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = folder / "data"
        self.environment = dict(_ENVIRONMENT)
        self._log = folder / "gamay.log"
        self._arguments = [command, "--data-dir", str(self.data_dir), *flags]
        self._endpoints: Sequence[Endpoint] = ()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._process is not None:
            self.stop()

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def status_field(self, name: str) -> int:
        """From the kernel's status of the process, where sizes are in KiB."""
        return int(re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0])

    def log(self) -> str:
        """What the process has printed, over all of its starts."""
        return self._log.read_text(errors="replace")

    def start(self) -> None:
        """Returns once each of its ports says that it is healthy."""
        self.launch()
        self.wait_until_healthy()

    def launch(self) -> None:
        assert self._process is None
        ports, self._endpoints = self._choose_ports()
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [BINARY, *self._arguments, *ports],
                cwd=self._log.parent,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_healthy(self) -> None:
        try:
            wait_for("Gamay to be healthy", self._healthy)
        except BaseException:
            self._end(signal.SIGKILL)
            raise

    def stop(self) -> None:
        """Sends SIGTERM, and raises unless the process exits with status 0."""
        if (status := self._end(signal.SIGTERM)) != 0:
            raise self._exit_error(status)

    def kill(self) -> None:
        """Sends SIGKILL, and raises if the process had died before."""
        if (status := self._end(signal.SIGKILL)) != -signal.SIGKILL:
            raise self._exit_error(status)

    def kill_if(self, is_the_moment: Callable[[], bool]) -> bool:
        """Freezes the process, so that it cannot move on between the look and the kill."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            if hit := is_the_moment():
                self.kill()
            return hit
        finally:
            if self._process is not None:
                self._process.send_signal(signal.SIGCONT)

    def crash_and_restart(self) -> None:
        self.kill()
        self.start()

    @abstractmethod
    def _choose_ports(self) -> tuple[list[str], Sequence[Endpoint]]:
        """The flags that name its ports for this start, and those ports."""

    def _healthy(self) -> bool:
        assert self._process is not None
        if (status := self._process.poll()) is not None:
            raise self._exit_error(status)
        try:
            return all(each.send("GET", "/health").status == 200 for each in self._endpoints)
        except ConnectionError:
            return False

    def _end(self, signal_number: int) -> int:
        assert self._process is not None
        process, self._process = self._process, None
        process.send_signal(signal_number)
        try:
            return process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
            process.wait()
            for each in self._endpoints:
                each.close()

    def _exit_error(self, status: int) -> Exception:
        return AssertionError(f"gamay exited with {status}; its log ends:\n{self.log()[-4000:]}")


class Client:
    """The REST calls, to a standalone or to a cluster."""

    controller: Endpoint
    broker: Endpoint

    def query(self, sql: str, options: str = "") -> Json:
        """The broker's whole response, which may hold exceptions."""
        request = {"sql": sql, "queryOptions": options}
        response: Json = self.broker.call("POST", "/query/sql", request)
        return response

    def rows(self, sql: str, options: str = "") -> list[list[Any]]:
        response = self.query(sql, options)
        if response["exceptions"]:
            raise QueryError(f"{sql}: {response['exceptions']}")
        rows: list[list[Any]] = response["resultTable"]["rows"]
        return rows

    def count(self, table: str) -> int:
        return int(self.rows(f"SELECT COUNT(*) FROM {table}")[0][0])

    def wait_for_count(self, table: str, count: int) -> None:
        """Waits until `table` has at least `count` rows, and raises if it then has more."""
        seen = wait_for(f"{count} rows in {table}", lambda: self.count(table), lambda n: n >= count)
        if seen != count:
            raise AssertionError(f"{table} has {seen} rows, not {count}")

    def segment_counts(self, table: str) -> tuple[int, int]:
        """How many (sealed, consuming) segments a query of `table` reads."""
        response = self.query(f"SELECT COUNT(*) FROM {table}")
        consuming = response["numConsumingSegmentsQueried"]
        return response["numSegmentsQueried"] - consuming, consuming

    def create_table(self, schema: Json, config: Json) -> None:
        self.controller.call("POST", "/schemas", schema)
        self.controller.call("POST", "/tables", config)

    def append(self, table: str, records: Iterable[Mapping[str, Any]]) -> None:
        """Writes to a table's local stream."""
        reply = self.controller.call("POST", f"/ingest/{table}", json_lines(records))
        if reply["rejected"]:
            raise AssertionError(f"appending to {table}: {reply}")

    def send_file(self, table: str, content: bytes, input_format: str = "json") -> Reply:
        """Offers a file to /ingestFromFile, as one segment of an offline table."""
        parameters = {
            "tableNameWithType": f"{table}_OFFLINE",
            "batchConfigMapStr": json.dumps({"inputFormat": input_format}),
        }
        path = f"/ingestFromFile?{urlencode(parameters, quote_via=quote)}"
        return self.post_file(path, f"rows.{input_format}", content)

    def post_file(self, path: str, name: str, content: bytes) -> Reply:
        boundary = uuid.uuid4().hex
        head = (
            f"--{boundary}\r\n"
            f'Content-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        )
        return self.controller.send(
            "POST",
            path,
            head.encode() + content + f"\r\n--{boundary}--\r\n".encode(),
            headers={"Content-Type": f"multipart/form-data; boundary={boundary}"},
        )

    def add_segment(self, table: str, records: Sequence[Mapping[str, Any]]) -> None:
        reply = self.send_file(table, json_lines(records))
        if reply.status != 200:
            raise AssertionError(f"loading {table}: {reply.status} {reply.body.decode()}")

    def start_reload(self, table: str) -> list[str]:
        """Returns a job's id for each half of the table."""
        status = self.controller.call("POST", f"/segments/{table}/reload")["status"]
        return [half["reloadJobId"] for half in json.loads(status).values()]

    def wait_for_reload(self, job: str) -> Json:
        status: Json = wait_for(
            f"the reload {job}",
            lambda: self.controller.call("GET", f"/segments/segmentReloadStatus/{job}"),
            lambda seen: seen["status"] != "IN_PROGRESS",
            patience=10 * PATIENCE_SECONDS,
        )
        return status

    def reload(self, table: str) -> None:
        """Returns once every segment is served as the table's config now asks."""
        for job in self.start_reload(table):
            if (status := self.wait_for_reload(job))["failureCount"]:
                raise AssertionError(f"reloading {table}: {status}")

    def stored_indexes(self, table: str) -> set[tuple[str, str]]:
        """Each (column, index) that some sealed segment has. Values count as forward_index."""
        sizes = self.controller.call("GET", f"/tables/{table}/metadata?columns=*")
        return {(name, index) for name, own in sizes["columnIndexSizeMap"].items() for index in own}


class Gamay(Process, Client):
    """A standalone, which listens on fresh ports at each start."""

    def __init__(
        self, folder: Path, *flags: str, command: str = "standalone", connect: Connect = Endpoint
    ) -> None:
        super().__init__(folder, command, *flags)
        self._connect = connect

    def _choose_ports(self) -> tuple[list[str], Sequence[Endpoint]]:
        controller_port, broker_port = free_ports(2)
        self.controller, self.broker = self._connect(controller_port), self._connect(broker_port)
        flags = ["--controller-port", str(controller_port), "--broker-port", str(broker_port)]
        return flags, (self.controller, self.broker)
