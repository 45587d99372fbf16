"""Gathers the figures of benchmarks, prints them as Markdown, and says whether they pass."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A ratio to a peer or a baseline in the same run."""

    name: str
    measured: float
    must: float
    goal: float | None = None
    is_ceiling: bool = False  # Less is better.

    def reaches(self, bound: float) -> bool:
        return self.measured <= bound if self.is_ceiling else self.measured >= bound

    def cells(self) -> list[str]:
        sign = "≤" if self.is_ceiling else "≥"
        goal = f"{sign} {self.goal:g}x" if self.goal else ""
        return [self.name, f"{self.measured:.2f}x", f"{sign} {self.must:g}x", goal]


class Report:
    def __init__(self) -> None:
        self.targets: list[Target] = []
        self.bars: dict[str, Mapping[str, float]] = {}
        self._faults: list[str] = []

    def add_table(self, title: str, rows: Iterable[Sequence[str]]) -> None:
        """Prints it at once. The first row is the heading."""
        heading, *body = rows
        widths = [max(3, *map(len, column)) for column in zip(heading, *body, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
        print(f"\n{title}\n")
        for label, *figures in [heading, rule, *body]:
            cells = [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
            print(f"| {' | '.join(cells)} |", flush=True)

    def add_bars(self, title: str, speed_ups: Mapping[str, float]) -> None:
        self.bars[title] = speed_ups

    def add_target(self, target: Target) -> None:
        self.targets.append(target)

    def add_faults(self, faults: Iterable[str]) -> None:
        self._faults.extend(faults)

    def finish(self) -> int:
        """Returns the exit status."""
        if self.targets:
            heading = ["Work", "Measured", "Must", "Goal"]
            self.add_table("Targets", [heading, *(target.cells() for target in self.targets)])
        missed = [
            f"{each.name} misses its target" for each in self.targets if not each.reaches(each.must)
        ]
        for failure in self._faults + missed:
            print(f"FAILED: {failure:.500}", file=sys.stderr)
        return 1 if self._faults or missed else 0
