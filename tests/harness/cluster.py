"""A cluster of a test's own: a process for each node, on a real ZooKeeper."""

import os
import re
import signal
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from tests.harness.gamay import Client, Connect, Process
from tests.harness.network import HOST, Endpoint, free_ports
from tests.harness.waiting import wait_for


@contextmanager
def frozen(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Node(Process):
    """One role, which keeps its id when `port` is changed between starts."""

    def __init__(
        self, folder: Path, role: str, port: int, *flags: str, connect: Connect = Endpoint
    ) -> None:
        super().__init__(folder, role, *flags)
        self.id = f"{role.title()}_{HOST}_{port}"
        self.port = port
        self._connect = connect
        self.endpoint = connect(port)

    def _choose_ports(self) -> tuple[list[str], Sequence[Endpoint]]:
        if self.endpoint.port != self.port:
            self.endpoint = self._connect(self.port)
        return ["--port", str(self.port)], [self.endpoint]


class Cluster(Client):
    """Has one minion. `controller` and `broker` are at first the ports of the first of each.

    Leaving the `with` block stops each node that is running, and raises if any had crashed.
    """

    def __init__(
        self,
        folder: Path,
        zookeeper_port: int,
        *,
        controllers: int = 2,
        servers: int = 3,
        brokers: int = 1,
        session_timeout_ms: int = 60_000,
        deep_store: str | None = None,
        controller_flags: Sequence[str] = (),
        query_flags: Sequence[str] = (),  # For servers and brokers.
        broker_flags: Sequence[str] = (),
        node_flags: Sequence[str] = (),  # For all.
        connect: Connect = Endpoint,
    ) -> None:
        self.flags = ["--zk", f"{HOST}:{zookeeper_port}", "--cluster", uuid.uuid4().hex]
        self.flags += ["--session-timeout-ms", str(session_timeout_ms), *node_flags]
        self._connect = connect
        self.folder = folder
        self.deep_store = deep_store or str(folder / "deep-store")
        ports = free_ports(controllers + servers + brokers + 1)

        def nodes(role: str, count: int, *flags: str) -> list[Node]:
            return [
                Node(folder / f"{role}{i}", role, ports.pop(), *self.flags, *flags, connect=connect)
                for i in range(count)
            ]

        controller_flags = ["--deep-store", self.deep_store, *controller_flags]
        self.controllers = nodes("controller", controllers, *controller_flags)
        self.servers = nodes("server", servers, *query_flags)
        self.brokers = nodes("broker", brokers, *query_flags, *broker_flags)
        self.minions = nodes("minion", 1)
        self.nodes = self.controllers + self.servers + self.brokers + self.minions
        self.controller = self.controllers[0].endpoint
        self.broker = self.brokers[0].endpoint
        self._running = ExitStack()

    def __enter__(self) -> Self:
        """Starts all the nodes at once, since no order may be needed."""
        with ExitStack() as running:
            for node in self.nodes:
                node.launch()
                running.push(node)
            for node in self.nodes:
                node.wait_until_healthy()
            self.wait_for_nodes(self.nodes)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def add(self, role: str, *flags: str, zookeeper_port: int | None = None) -> Node:
        """Starts one more node, which is stopped with the rest."""
        shared = self.flags.copy()
        if zookeeper_port:
            shared[shared.index("--zk") + 1] = f"{HOST}:{zookeeper_port}"
        folder = self.folder / f"{role}-added{len(self.nodes)}"
        node = Node(folder, role, free_ports(1)[0], *shared, *flags, connect=self._connect)
        node.launch()
        self._running.push(node)
        node.wait_until_healthy()
        self.nodes.append(node)
        getattr(self, f"{role}s").append(node)
        return node

    def wait_for_nodes(self, nodes: Sequence[Node]) -> None:
        """Waits until just these are live, each at its port."""

        def ports() -> dict[str, str | None]:
            ids = self.controller.send("GET", "/liveinstances").json().get("instances", [])
            replies = {each: self.controller.send("GET", f"/instances/{each}") for each in ids}
            return {each: reply.json().get("port") for each, reply in replies.items()}

        expected = {node.id: str(node.port) for node in nodes}
        wait_for(f"the nodes {expected}", ports, lambda seen: seen == expected)

    def leader(self) -> Node:
        """The controller that took the lead last."""

        def epoch(node: Node) -> int:
            return max(map(int, re.findall(r"leads, in epoch (\d+)", node.log())), default=0)

        wait_for("a leader", lambda: any(map(epoch, self.controllers)))
        return max(self.controllers, key=epoch)

    def follower(self) -> Node:
        leader = self.leader()
        return next(node for node in self.controllers if node is not leader)
