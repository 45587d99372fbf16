"""Gives each layout of a table its turn, in a process of its own, and compares their answers."""

import argparse
import json
import multiprocessing
import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import answers, meters
from bench.engines import Engine, Rows
from bench.tables import ClickHouseLayout, DuckDbLayout, GamayLayout, Layout, Table

type Answers = Mapping[str, Sequence[Rows]]  # Of each run of each query.
type Work[Figures] = Callable[[Table, Layout, Engine], tuple[Figures, Answers]]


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


def folder_of(table: Table, layout: Layout, data: Path) -> Path:
    return (
        data / f"{table.name}-{table.row_count}-{len(list(table.parquet.iterdir()))}" / layout.name
    )


def take_turns[Figures](
    name: str, table: Table, work: Work[Figures], data: Path, arguments: argparse.Namespace
) -> list[Turn[Figures]]:
    """`name` tells this work's figures from others' in the data folder."""
    turns = []
    for layout in table.layouts:
        folder = folder_of(table, layout, data)
        saved = folder / f"{name}.pickle"
        if arguments.layouts is None or layout.name in arguments.layouts:
            if arguments.reload or not (folder / "load.json").exists():
                _in_new_process(_load, table, layout, folder)
            turns.append(_in_new_process(_take_turn, table, layout, folder, work))
            saved.write_bytes(pickle.dumps(turns[-1]))
        elif saved.exists():
            turns.append(pickle.loads(saved.read_bytes()))
    return turns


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


def _in_new_process[**P, R](function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """So that no engine inherits another's memory or threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def _load(table: Table, layout: Layout, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    start = time.perf_counter()
    size_bytes = layout.load(table, folder)
    seconds = time.perf_counter() - start
    print(f"{layout.name} loaded {table.name} in {seconds:.1f} s", flush=True)
    (folder / "load.json").write_text(json.dumps([seconds, size_bytes]))


def _take_turn[Figures](
    table: Table, layout: Layout, folder: Path, work: Work[Figures]
) -> Turn[Figures]:
    load_seconds, size_bytes = json.loads((folder / "load.json").read_text())
    with layout.open(table, folder) as engine:
        figures, given = work(table, layout, engine)
        peak_mib = sum(meters.memory_mib(pid, "VmHWM") for pid in engine.pids)
    return Turn(layout, load_seconds, size_bytes, peak_mib, figures, given)
