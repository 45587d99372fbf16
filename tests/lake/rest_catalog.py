"""The reading half of Iceberg's REST protocol, in front of a catalog of pyiceberg's."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

from tests.harness.network import HOST

TOKEN = "test-token"
CREDENTIAL = "test-client:test secret&1"
WAREHOUSE = "test warehouse"


def _error(status, kind, message):
    return status, {"error": {"message": message, "type": kind, "code": status}}


def _page(key, entries, query):
    """Of one entry."""
    at = int(query.get("pageToken") or 0)
    following = str(at + 1) if at + 1 < len(entries) else None
    return 200, {key: entries[at : at + 1], "next-page-token": following}


def _get(catalog, path, query):
    match path:
        case ["v1", "config"] if query.get("warehouse") == WAREHOUSE:
            return 200, {"defaults": {}, "overrides": {"prefix": "some/prefix"}}
        case ["v1", "some", "prefix", "namespaces"]:
            found = [] if query.get("parent") else sorted(catalog.list_namespaces())
            return _page("namespaces", found, query)
        case ["v1", "some", "prefix", "namespaces", namespace, "tables"]:
            found = sorted(catalog.list_tables(namespace))
            entries = [{"namespace": each[:-1], "name": each[-1]} for each in found]
            return _page("identifiers", entries, query)
        case ["v1", "some", "prefix", "namespaces", namespace, "tables", name]:
            table = catalog.load_table((namespace, name))
            metadata = json.loads(table.metadata.model_dump_json())
            return 200, {"metadata-location": table.metadata_location, "metadata": metadata}
    return _error(400, "BadRequestException", f"no route for {path}")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._send(*_error(401, "NotAuthorizedException", "not authorized"))
        url = urlsplit(self.path)
        path = [unquote(each) for each in url.path.split("/")[1:]]
        try:
            return self._send(*_get(self.server.catalog, path, dict(parse_qsl(url.query))))
        except (NoSuchNamespaceError, NoSuchTableError) as error:
            kind = type(error).__name__.replace("Error", "Exception")
            return self._send(*_error(404, kind, str(error)))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        credential = f"{form.get('client_id')}:{form.get('client_secret')}"
        request = (self.path, form.get("grant_type"), credential)
        if request != ("/v1/oauth/tokens", "client_credentials", CREDENTIAL):
            return self._send(401, {"error": "invalid_client"})
        return self._send(200, {"access_token": TOKEN, "token_type": "bearer", "expires_in": 3600})

    def log_message(self, *_):
        pass

    def _send(self, status, reply):
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(catalog):
    """Gives the server's URI."""
    with ThreadingHTTPServer((HOST, 0), _Handler) as server:
        server.catalog = catalog
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
