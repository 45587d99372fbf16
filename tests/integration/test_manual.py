"""Runs each guide as its reader would, and checks the output that it shows."""

import os
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from tests.harness.network import HOST
from tests.harness.paths import BINARY, ROOT
from tests.harness.waiting import wait_for

GUIDES = sorted((ROOT / "docs/guide").glob("*.md"))
USUAL_PORTS = [2181, 5432, 8097, 8098, 8099, 9000, 9092, 9093, 9514]
BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def taken_ports():
    def is_taken(port):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    return [port for port in USUAL_PORTS if is_taken(port)]


def pattern_of(shown):
    parts = (
        r"\s+".join(map(re.escape, part.split(" ")))
        for part in " ".join(shown.split()).split("...")
    )
    return re.compile(rf"^\s*{'.*'.join(parts)}\s*$", re.MULTILINE)


def stop(shell):
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    shell.wait()


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guides_commands_give_what_it_shows(guide, tmp_path, tool):
    text = guide.read_text()
    if "kcat" in text:
        tool("kcat")
    # The commands would otherwise change the tables of whatever runs there.
    wait_for("the usual ports to be free", lambda: not taken_ports())
    blocks = BLOCK.findall(text)
    assert len(blocks) == text.count("```sh") > 0
    script = "".join(
        f"exec >{tmp_path}/{number}.out\n{commands}" for number, (commands, _) in enumerate(blocks)
    )
    (folder := tmp_path / "work").mkdir()
    environment = os.environ | {
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "TMPDIR": str(tmp_path),
        "GAMAY_SERVICES_DIR": str(tmp_path / "services"),
    }

    def control(*arguments):
        subprocess.run([ROOT / "scripts/services", *arguments], env=environment, check=True)

    with ExitStack() as stack:
        for service in re.findall(r"scripts/services start (\w+)", text):
            stack.callback(control, "stop", service)
            control("start", service)
        command = ["bash", "-euxo", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)
        stack.callback(stop, shell)
        assert shell.wait(timeout=180) == 0

    for number, (_, shown) in enumerate(blocks):
        output = (tmp_path / f"{number}.out").read_text()
        for line in shown.splitlines():
            assert pattern_of(line).search(output), f"{line!r} is not in:\n{output}"


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
