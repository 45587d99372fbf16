"""Where the harness finds the project and the binary under test."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GAMAY_BINARY", ROOT / "build/release/gamay")).resolve()
# Such a binary is many times slower, and holds much memory that is not its own.
IS_SANITIZED = BINARY.parent.name in ("asan", "tsan")

# Third-party test data. It is no part of the repository, so tests that need it skip without it.
SHARED = Path(os.environ.get("GAMAY_SHARED", ROOT.parent / "shared"))
