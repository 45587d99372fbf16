"""The files that the load benchmark reads: three tables, each as one Parquet and one CSV file."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench import events_data, ssb_data, workload

FORMATS = ("parquet", "csv")


@dataclass(frozen=True)
class Table:
    name: str
    folder: Path
    totals: str

    @property
    def check(self) -> str:
        """Both engines must give it the same answer."""
        return f"SELECT COUNT(*), {self.totals} FROM {self.name}"

    def file(self, extension: str) -> Path:
        return self.folder / f"{self.name}.{extension}"


def lineitem(scale: int) -> Table:
    """TPC-H's largest table, as its generator writes it: 6 million rows for each unit of scale."""

    def generate(scratch: Path) -> Path:
        for extension in FORMATS:
            options = [f"--scale-factor={scale}", "--tables=lineitem", "--output-dir=files"]
            subprocess.run(["tpchgen-cli", extension, *options, "--quiet"], cwd=scratch, check=True)
        return scratch / "files"

    totals = "SUM(l_partkey), SUM(LENGTH(l_comment)), COUNT(DISTINCT l_shipdate)"
    return Table("lineitem", workload.generated_folder(f"lineitem-{scale}", "", generate), totals)


def ssb_flat() -> Table:
    """Two million rows: wide, with many repeated texts."""
    totals = "SUM(lo_revenue), SUM(LENGTH(c_address)), COUNT(DISTINCT p_brand)"
    return _rewritten("ssb_flat", sorted(ssb_data.parquet_folder(1).iterdir())[:2], totals)


def events() -> Table:
    """Three million rows, with long texts that seldom repeat."""
    totals = "SUM(cost_micros), SUM(LENGTH(url)), COUNT(DISTINCT user_id)"
    folder = events_data.generate(3_000_000).folder / "events"
    return _rewritten("events", sorted(folder.iterdir()), totals)


def _rewritten(name: str, parquet: list[Path], totals: str) -> Table:
    def generate(scratch: Path) -> Path:
        (output := scratch / "files").mkdir()
        with workload.connect(scratch / "scratch.duckdb") as database:
            rows = database.read_parquet(list(map(str, parquet)))
            rows.write_parquet(str(output / f"{name}.parquet"))
            rows.write_csv(str(output / f"{name}.csv"))
        return output

    return Table(name, workload.generated_folder(f"load-{name}", str(parquet), generate), totals)
