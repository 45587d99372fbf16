"""Samples what the cluster holds, and tells whether that levels off."""

import os
import re
import socket
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

from tests.chaos.workload import User
from tests.harness.network import HOST

MB = 1 << 20
GROWTH_MAX = 1.2
# What may be added to that, since a small figure jumps about.
SLACK = {"memory MB": 16, "descriptors": 8, "threads": 8, "disk MB": 4, "nodes": 50}


def bytes_under(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


class Gauges(User):
    pause_seconds = 0.25
    SAMPLE_SECONDS = 5

    def __init__(self, cluster, survivors, zookeeper):
        super().__init__()
        self._cluster, self._survivors, self._zookeeper = cluster, survivors, zookeeper
        self._samples = defaultdict(list)  # By holder and measure.
        self._memory_peak_mb = 0
        self._due = 0

    def step(self):
        for node in self._cluster.nodes:
            # It may be down, or just now going.
            with suppress(AssertionError, OSError, IndexError):
                memory_mb = node.status_field("RssAnon") / 1024
                self._memory_peak_mb = max(self._memory_peak_mb, memory_mb)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.SAMPLE_SECONDS
            self._sample()

    def report(self, memory_limit_mb):
        """Prints the medians of each third of the run, and returns what is wrong."""
        problems = []
        for (holder, measure), values in self._samples.items():
            third = len(values) // 3
            first, middle, last = (median(values[i * third : (i + 1) * third]) for i in range(3))
            line = f"{holder:12} {measure:12} {first:8.0f} {middle:8.0f} {last:8.0f}"
            print(line)
            if last > middle * GROWTH_MAX + SLACK[measure]:
                problems.append(f"still grows: {line}")
        line = f"the most anonymous memory of any node: {self._memory_peak_mb:.0f} MB"
        print(line)
        return [*problems, line] if self._memory_peak_mb > memory_limit_mb else problems

    def _sample(self):
        for node in self._survivors:
            for measure, value in {
                "memory MB": node.status_field("RssAnon") / 1024,
                "descriptors": sum(1 for _ in Path(f"/proc/{node.pid}/fd").iterdir()),
                "threads": node.status_field("Threads"),
            }.items():
                self._samples[node.data_dir.parent.name, measure].append(value)
        on_nodes = sum(bytes_under(node.data_dir) for node in self._cluster.nodes)
        self._samples["all nodes", "disk MB"].append(on_nodes / MB)
        in_s3 = bytes_under(self._cluster.folder / "s3/data/segments")
        self._samples["deep store", "disk MB"].append(in_s3 / MB)
        with suppress(OSError, IndexError):
            self._samples["ZooKeeper", "nodes"].append(self._zookeeper_nodes())

    def _zookeeper_nodes(self):
        with socket.create_connection((HOST, self._zookeeper.port), timeout=1) as connection:
            connection.sendall(b"srvr")
            return int(re.findall(r"Node count: (\d+)", connection.makefile().read())[0])
