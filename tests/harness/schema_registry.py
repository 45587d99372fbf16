"""A stand-in for Confluent's schema registry, on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from tests.harness.gamay import Json
from tests.harness.network import HOST

NO_SUCH_SCHEMA = {"error_code": 40403, "message": "Schema not found"}


class SchemaRegistry:
    """Answers GET with `replies`, by path, unless `fault` gives a status for every request."""

    def __init__(self, login: str = "", certificate: tuple[Path, Path] | None = None) -> None:
        self.replies: dict[str, Json] = {}
        self.fault: int | None = None
        self.requests: list[str] = []
        self._authorization = f"Basic {base64.b64encode(login.encode()).decode()}" if login else ""
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, reply = registry._answer(self.path, self.headers.get("Authorization", ""))
                body = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: Any) -> None:
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://{HOST}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add(self, schema_id: int, schema: str, **more: Any) -> None:
        self.replies[f"/schemas/ids/{schema_id}"] = {"schema": schema, **more}

    def add_reference(self, name: str, schema: str) -> Json:
        """Returns the entry for the `references` of a schema that uses it."""
        subject = f"subject-{len(self.replies)}"
        self.replies[f"/subjects/{subject}/versions/1"] = {"schema": schema}
        return {"name": name, "subject": subject, "version": 1}

    def _answer(self, path: str, authorization: str) -> tuple[int, Json]:
        self.requests.append(path)
        if self.fault:
            return self.fault, {"error_code": self.fault}
        if authorization != self._authorization:
            return 401, {"error_code": 401}
        return (200, self.replies[path]) if path in self.replies else (404, NO_SUCH_SCHEMA)


def framed(schema_id: int, body: bytes) -> bytes:
    return b"\0" + schema_id.to_bytes(4) + body
