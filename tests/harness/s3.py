"""Just enough of an S3 client to fill and inspect the MinIO of scripts/services."""

import hashlib
import hmac
import http.client
import time
from collections.abc import Mapping
from urllib.parse import quote

from tests.harness.network import HOST
from tests.harness.waiting import PATIENCE_SECONDS

ACCESS_KEY = "gamay-test"
SECRET_KEY = "gamay-test-secret"
KMS_KEY = "gamay-test-key"
# Well within the time after which MinIO closes an idle connection.
_IDLE_SECONDS_MAX = 5


class Bucket:
    """Makes the bucket."""

    def __init__(self, port: int, name: str) -> None:
        self.name = name
        self.uri = f"s3://{name}"
        self.endpoint = f"http://{HOST}:{port}"
        self._host = f"{HOST}:{port}"
        self._connection = http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
        self._used_at = time.monotonic()
        self._send("PUT", "")

    def put(self, key: str, content: bytes) -> None:
        self._send("PUT", key, content)

    def headers_of(self, key: str) -> Mapping[str, str]:
        """By their names in lower case."""
        return self._send("HEAD", key)

    def close(self) -> None:
        self._connection.close()

    def _send(self, method: str, key: str, body: bytes = b"") -> dict[str, str]:
        path = quote(f"/{self.name}/{key}")
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": self._host, "x-amz-content-sha256": digest, "x-amz-date": now}
        names = ";".join(headers)
        lines = [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join([method, path, "", *lines, "", names, digest])
        scope = f"{now[:8]}/us-east-1/s3/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{SECRET_KEY}".encode()
        for part in [*scope.split("/"), text]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["Authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, "
            f"Signature={signature.hex()}"
        )
        if time.monotonic() - self._used_at > _IDLE_SECONDS_MAX:
            self._connection.close()
        self._used_at = time.monotonic()
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        reply = response.read()
        if response.status != http.HTTPStatus.OK:
            raise AssertionError(f"{method} {path}: {response.status} {reply.decode()}")
        return {name.lower(): value for name, value in response.getheaders()}
