"""Runs each fuzz target for a while, and reports what it finds. See docs/reliability.md."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.sql_seeds import write_sql_seeds
from tests.harness.paths import ROOT

FUZZER = ROOT / "build/asan/gamay_fuzzer"
WORK = ROOT / "build/fuzz"


def fuzz(target: str, seconds: int) -> bool:
    """The corpus stays, so each run goes on from the last."""
    corpus, log = WORK / "corpus" / target, WORK / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    if target == "sql":
        write_sql_seeds(corpus)
    command: list[str | Path] = [FUZZER, f"--target={target}", corpus, "-max_len=8192"]
    command += [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=4096"]
    command += ["-print_final_stats=1", f"-artifact_prefix={WORK}/{target}-"]
    # Leaks still show at the exit. A search after each input that fills a cache is too slow.
    command += ["-detect_leaks=0"]
    with log.open("wb") as output:
        status = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
    text = log.read_text(errors="replace")
    if status != 0:
        saved = re.findall(r"Test unit written to (\S+)", text)
        print(f"{target}: FAILED on {saved[0] if saved else 'starting'}; see {log}", flush=True)
        return False
    inputs = int(re.findall(r"number_of_executed_units: (\d+)", text)[-1])
    edges = int(re.findall(r"cov: (\d+)", text)[-1])
    print(f"{target}: clean after {inputs:,} inputs, which reached {edges:,} edges", flush=True)
    return True


def main() -> None:
    targets = subprocess.check_output([FUZZER, "--list"], text=True).split()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=targets, help="by default, all")
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = list(pool.map(lambda t: fuzz(t, arguments.seconds), arguments.targets or targets))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
