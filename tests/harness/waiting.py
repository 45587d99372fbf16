"""Polling for things that happen in another process."""

import time
from collections.abc import Callable

from tests.harness.paths import IS_SANITIZED

# Generous: it only keeps a broken run from hanging, and is never what a test measures.
PATIENCE_SECONDS = 600.0 if IS_SANITIZED else 120.0


def wait_for[T](
    what: str,
    probe: Callable[[], T],
    accept: Callable[[T], object] = bool,
    *,
    patience: float = PATIENCE_SECONDS,
) -> T:
    """Returns the first value of `probe` that `accept` takes."""
    deadline = time.monotonic() + patience
    while not accept(value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}; last saw {value!r}")
        time.sleep(0.005)
    return value
