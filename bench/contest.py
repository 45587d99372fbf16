"""Runs each layout of a table in a process of its own, and compares their answers.

A shared machine's speed drifts from minute to minute. So the layouts are open together, and take
turns at each step of the work.
"""

import argparse
import json
import multiprocessing
import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import answers, meters
from bench.engines import Engine, Rows
from bench.report import Report
from bench.tables import ClickHouseLayout, DuckDbLayout, GamayLayout, Layout, Table

type Answers = Mapping[str, Sequence[Rows]]  # Of each run of each query.
type Steps[Figures] = Generator[None, None, tuple[Figures, Answers]]  # It yields between them.
type Work[Figures] = Callable[[Table, Layout, Engine], Steps[Figures]]


@dataclass(frozen=True)
class Turn[Figures]:
    layout: Layout
    load_seconds: float
    size_bytes: int
    peak_mib: float  # Resident while it worked, mapped files included.
    figures: Figures
    answers: Answers

    @property
    def is_peer(self) -> bool:
        return type(self.layout) is not GamayLayout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data-dir", type=Path, help="keep the loaded tables here, and reuse them if present")
    add(
        "--layouts",
        type=lambda text: text.split(","),
        metavar="Gamay,...",
        help="run only these. The others' last figures in --data-dir stand in for them",
    )
    add("--reload", action="store_true", help="load the tables afresh even if they are present")


@contextmanager
def data_folder(arguments: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield (arguments.data_dir or Path(scratch)).resolve()


def run_alone(
    run: Callable[[argparse.Namespace, Path, Report], object], arguments: argparse.Namespace
) -> int:
    """One part of the suite, with a report of its own. Returns the exit status."""
    report = Report()
    with data_folder(arguments) as data:
        run(arguments, data, report)
    return report.finish()


def folder_of(table: Table, layout: Layout, data: Path) -> Path:
    return (
        data / f"{table.name}-{table.row_count}-{len(list(table.parquet.iterdir()))}" / layout.name
    )


def take_turns[Figures](
    name: str, table: Table, work: Work[Figures], data: Path, arguments: argparse.Namespace
) -> list[Turn[Figures]]:
    """`name` tells this work's figures from others' in the data folder."""
    folders = {layout.name: folder_of(table, layout, data) for layout in table.layouts}
    chosen = [x for x in table.layouts if arguments.layouts is None or x.name in arguments.layouts]
    for layout in chosen:
        if arguments.reload or not (folders[layout.name] / "load.json").exists():
            with _new_process() as process:
                process.submit(_load, table, layout, folders[layout.name]).result()
    os.sync()  # Or writing the new tables out would disturb the first steps.

    with ExitStack() as stack:
        running = {layout.name: stack.enter_context(_new_process()) for layout in chosen}
        for layout in chosen:
            process = running[layout.name]
            process.submit(_begin, table, layout, folders[layout.name], work).result()
            stack.callback(process.submit, _end)
        while running:
            for layout_name, process in list(running.items()):
                if turn := process.submit(_step).result():
                    (folders[layout_name] / f"{name}.pickle").write_bytes(pickle.dumps(turn))
                    del running[layout_name]
    saved = [folder / f"{name}.pickle" for folder in folders.values()]
    return [pickle.loads(path.read_bytes()) for path in saved if path.exists()]


def disagreements[Figures](turns: list[Turn[Figures]]) -> Iterator[str]:
    """With DuckDB. Each query orders its rows totally, so they are compared in order."""
    oracle = next((turn for turn in turns if isinstance(turn.layout, DuckDbLayout)), None)
    if oracle is None:
        yield "no answer was checked, since DuckDB has not run"
        return
    for turn in turns:
        for query, given in turn.answers.items():
            expected = oracle.answers[query][0]
            if isinstance(turn.layout, ClickHouseLayout):  # Its sum of no rows is 0.
                expected = [[0 if value is None else value for value in row] for row in expected]
            for rows in [each for each in given if not answers.are_same_rows(each, expected)][:1]:
                yield f"{turn.layout.name}, {query}: {rows!s:.200}, but DuckDB: {expected!s:.200}"


def _new_process() -> ProcessPoolExecutor:
    """So that no engine shares another's memory or threads."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _load(table: Table, layout: Layout, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    start = time.perf_counter()
    size_bytes = layout.load(table, folder)
    seconds = time.perf_counter() - start
    print(f"{layout.name} loaded {table.name} in {seconds:.1f} s", flush=True)
    (folder / "load.json").write_text(json.dumps([seconds, size_bytes]))


# The rest is for a layout's own process.

_under_way: list[Generator[Turn[Any] | None]] = []


def _begin[Figures](table: Table, layout: Layout, folder: Path, work: Work[Figures]) -> None:
    def steps() -> Generator[Turn[Figures] | None]:
        load_seconds, size_bytes = json.loads((folder / "load.json").read_text())
        with layout.open(table, folder) as engine:
            yield None
            figures, given = yield from work(table, layout, engine)
            peak_mib = sum(meters.memory_mib(pid, "VmHWM") for pid in engine.pids)
        yield Turn(layout, load_seconds, size_bytes, peak_mib, figures, given)

    _under_way.append(steps())
    _step()


def _step() -> Turn[Any] | None:
    return next(_under_way[0])


def _end() -> None:
    _under_way.pop().close()
