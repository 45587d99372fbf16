"""A TCP relay on loopback, so that a test can cut one node off from a service."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from tests.harness.network import HOST, free_ports

_LOOK_SECONDS = 0.05


class Relay:
    def __init__(self, target_port: int) -> None:
        self.port = free_ports(1)[0]
        self._target_port = target_port
        self._is_cut = False
        carry = self._carry

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                carry(self.request)

        self._server = socketserver.ThreadingTCPServer((HOST, self.port), Handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[_LOOK_SECONDS]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_cut = True
        self._server.shutdown()
        self._server.server_close()

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Closes the connections that it has, and each new one at once."""
        self._is_cut = True
        try:
            yield
        finally:
            self._is_cut = False

    def _carry(self, client: socket.socket) -> None:
        with suppress(OSError), socket.create_connection((HOST, self._target_port)) as target:
            other_end = {client: target, target: client}
            while True:
                for end in select.select(list(other_end), [], [], _LOOK_SECONDS)[0]:
                    if self._is_cut or not (data := end.recv(1 << 16)):
                        return
                    other_end[end].sendall(data)
                if self._is_cut:
                    return
