"""Data folders that earlier versions wrote. Never change or remake one."""

import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.harness.gamay import Gamay

_FIXTURES = Path(__file__).parents[1] / "fixtures"


def gamay_on_fixture(name: str, folder: Path) -> Gamay:
    gamay = Gamay(folder)
    with tarfile.open(_FIXTURES / f"{name}.tar.gz") as archive:
        archive.extractall(gamay.data_dir, filter="data")
    return gamay


def write_fixture(name: str, fill: Callable[[Gamay], None]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with Gamay(Path(scratch)) as gamay:
            fill(gamay)
        with tarfile.open(_FIXTURES / f"{name}.tar.gz", "x:gz") as archive:
            for part in ("metadata", "deep-store", "local-log", "key-index", "lake"):
                if (gamay.data_dir / part).exists():
                    archive.add(gamay.data_dir / part, part)
