"""A small HTTP client, and free ports, on loopback."""

import http.client
import json
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tests.harness.waiting import PATIENCE_SECONDS

HOST = "127.0.0.1"


# Below the ports that the kernel gives to outgoing connections, which could take a server's port
# while it restarts.
_PORTS = range(12_000, 32_000)
_BLOCK_SIZE = 100


def _binds(family: socket.AddressFamily, address: str | tuple[str, int]) -> socket.socket | None:
    candidate = socket.socket(family)
    try:
        candidate.bind(address)
    except OSError:
        candidate.close()
        return None
    return candidate


def _own_ports() -> Iterator[int]:
    """Tests run in several processes. Each claims blocks of ports, by names that end with it."""
    for first in _PORTS[::_BLOCK_SIZE]:
        if (claim := _binds(socket.AF_UNIX, f"\0gamay-test-ports-{first}")) is None:
            continue
        claim.detach()
        for port in range(first, first + _BLOCK_SIZE):
            if (probe := _binds(socket.AF_INET, (HOST, port))) is not None:
                probe.close()
                yield port
    raise OSError(f"no port is free in {_PORTS}")


_ports = _own_ports()
_ports_lock = threading.Lock()


def free_ports(count: int) -> list[int]:
    """No test is given any of them again while this process lives."""
    with _ports_lock:
        return list(islice(_ports, count))


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict, compare=False)

    def json(self) -> Any:
        return json.loads(self.body)


class HttpError(Exception):
    """A request that had to succeed was refused."""


class Endpoint:
    """One kept-alive connection to a port. http.client sets TCP_NODELAY on it."""

    def __init__(
        self, port: int, tls: ssl.SSLContext | None = None, headers: dict[str, str] | None = None
    ) -> None:
        self.port = port
        self.url = f"{'https' if tls else 'http'}://{HOST}:{port}"
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        self._connection = (
            http.client.HTTPSConnection(HOST, port, timeout=PATIENCE_SECONDS, context=tls)
            if tls
            else http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
        )

    def send(
        self, method: str, path: str, body: Any = None, *, headers: dict[str, str] | None = None
    ) -> Reply:
        """Returns the reply, whatever its status. A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self._drop_if_closed_by_server()
        try:
            self._connection.request(method, path, body, {**self._headers, **(headers or {})})
            response = self._connection.getresponse()
            return Reply(response.status, response.read(), dict(response.headers))
        except (OSError, http.client.HTTPException):
            self.close()
            raise

    def call(
        self, method: str, path: str, body: Any = None, *, headers: dict[str, str] | None = None
    ) -> Any:
        """Returns the parsed reply, which must have status 200."""
        reply = self.send(method, path, body, headers=headers)
        if reply.status != http.HTTPStatus.OK:
            raise HttpError(f"{method} {path}: {reply.status} {reply.body.decode()}")
        return reply.json()

    def close(self) -> None:
        self._connection.close()

    def _drop_if_closed_by_server(self) -> None:
        # Between requests a socket is readable only once the server has timed it out.
        sock = self._connection.sock
        if sock is not None and select.select([sock], [], [], 0)[0]:
            self.close()
