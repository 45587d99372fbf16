"""Runs clang-tidy on the .cpp files under the given paths, except those known to be clean.

A clean result is remembered outside the checkout, under a hash of all that it depends on: the file,
the project headers that it reaches, its flags, the checks and the toolchain. So clones share it.
Files are checked several at a time, and only those of a group that fails are checked alone.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts.joined_sources import groups_of, joined

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"

QUOTED_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.M)


@dataclass(frozen=True)
class Unit:
    """A source file and the command that compiles it."""

    source: Path
    command: str

    @property
    def flags(self) -> tuple[str, ...]:
        words = shlex.split(self.command)
        return tuple(words[: words.index("-o")])


def fingerprint(unit: Unit, root: Path) -> str:
    # The command names the toolchain, whose folder changes with environment.yml.
    digest = hashlib.sha256(unit.command.replace(str(root), "").encode())
    for path in [root / ".clang-tidy", *sorted(reachable_files(unit))]:
        digest.update(str(path).replace(str(root), "").encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def reachable_files(unit: Unit) -> set[Path]:
    """The source and the project headers that it may include, whatever #if says."""
    folders = [Path(word[2:]) for word in shlex.split(unit.command) if word.startswith("-I")]
    found = {unit.source}
    pending = [unit.source]
    while pending:
        path = pending.pop()
        for name in QUOTED_INCLUDE.findall(path.read_bytes()):
            for folder in [path.parent, *folders]:
                header = (folder / name.decode()).resolve()
                if header not in found and header.is_file():
                    found.add(header)
                    pending.append(header)
    return found


def prepare_build_folder() -> None:
    """Makes what clang-tidy reads: the commands, and precompiled and generated headers."""
    configure = ["cmake", "--preset", "release", "--log-level=ERROR", "-DGAMAY_KERNEL_BENCHMARK=1"]
    subprocess.run(configure, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    listing = subprocess.check_output(["ninja", "-t", "targets", "all"], cwd=BUILD, text=True)
    generated = re.findall(r"^(.*\.h): CUSTOM_COMMAND$", listing, re.M)
    build = ["ninja", "--quiet", "gamay_pch", "gamay_test_pch", *generated]
    subprocess.run(build, cwd=BUILD, check=True)


def select_units(paths: list[Path]) -> list[Unit]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    sources = {s for path in paths for s in (path.rglob("*.cpp") if path.is_dir() else [path])}
    if unbuilt := sources - commands.keys():
        sys.exit(f"not compiled by any target: {', '.join(sorted(map(str, unbuilt)))}")
    return [Unit(source, commands[source]) for source in sorted(sources)]


def group_units(units: list[Unit]) -> list[list[Unit]]:
    by_flags: dict[tuple[str, ...], dict[Path, Unit]] = defaultdict(dict)
    for unit in units:
        by_flags[unit.flags][unit.source] = unit
    return [
        [alike[source] for source in group]
        for alike in by_flags.values()
        for group in groups_of(list(alike))
    ]


def run_tidy(source: Path, flags: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    options = ["--quiet", f"--config-file={ROOT}/.clang-tidy"]
    command = ["clang-tidy", *options, str(source), "--", *flags[1:]]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def clean_among(units: list[Unit]) -> list[Unit]:
    """Prints the findings of the others."""
    if len(units) == 1:
        result = run_tidy(units[0].source, units[0].flags)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
    else:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as file:
            print(joined([unit.source for unit in units]), file=file, flush=True)
            result = run_tidy(Path(file.name), units[0].flags)
    if result.returncode == 0:
        return units
    half = len(units) // 2
    return clean_among(units[:half]) + clean_among(units[half:]) if half else []


def tidy(units: list[Unit], markers: dict[Unit, Path]) -> bool:
    clean = clean_among(units)
    for unit in clean:
        if markers[unit].name == fingerprint(unit, ROOT):  # Unless it was edited meanwhile.
            markers[unit].touch()
    return clean == units


def main() -> int:
    cache = Path(os.environ["GAMAY_CACHE"]) / "tidy"
    cache.mkdir(exist_ok=True)
    prepare_build_folder()
    units = select_units([Path(argument).resolve() for argument in sys.argv[1:]])
    markers = {unit: cache / fingerprint(unit, ROOT) for unit in units}
    unknown = [unit for unit in units if not markers[unit].exists()]
    print(f"clang-tidy: {len(unknown)} to check, {len(units) - len(unknown)} cached", flush=True)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(lambda group: tidy(group, markers), group_units(unknown)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
