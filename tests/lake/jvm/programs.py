"""The Java programs beside this file, which take commands on their input."""

import json
import os
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.harness.network import HOST
from tests.harness.paths import ROOT
from tests.harness.waiting import PATIENCE_SECONDS

_OPENED = "java.io java.lang java.lang.invoke java.net java.nio java.util java.util.concurrent"
_OPENED += " java.util.concurrent.atomic sun.nio.ch sun.security.action sun.util.calendar"
_FLAGS = [
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED.split()),
    *("-Xmx3g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"),
    *("-Duser.timezone=UTC", "-Dstdout.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true"),
]


class Program:
    def __init__(self, process, folder):
        self._process = process
        self.folder = folder
        self.uri = self._reply("starting")

    def call(self, *words):
        print(json.dumps(words), file=self._process.stdin, flush=True)
        return self._reply(words)

    def _reply(self, to):
        if not select.select([self._process.stdout], [], [], 2 * PATIENCE_SECONDS)[0]:
            self._process.kill()  # Or its reply would be taken for that of the next command.
        reply = json.loads(self._process.stdout.readline() or '{"error": "it has ended"}')
        assert "error" not in reply, f"{to}: {reply['error']}; see {self.folder}/java.log"
        return reply["result"]


@contextmanager
def java(source, folder, without):
    """Runs `source` with all the jars but those whose names start with one of `without`."""
    scripts = ROOT / "scripts"
    jars = Path(subprocess.check_output([scripts / "jars", "lake"], text=True).strip())
    path = ":".join(str(jar) for jar in sorted(jars.iterdir()) if not jar.name.startswith(without))
    command = [scripts / "env", "--file", scripts / "service-packages/java.yml", "java", *_FLAGS]
    (folder / "tmp").mkdir()
    command += [f"-Djava.io.tmpdir={folder}/tmp", "-cp", path, Path(__file__).parent / source]
    with (
        (folder / "java.log").open("w") as log,
        subprocess.Popen(
            [*command, folder],
            cwd=folder,
            env=os.environ | {"SPARK_LOCAL_IP": HOST},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            yield Program(process, folder)
        finally:
            process.kill()
