"""Certificates, users and secrets for a secured Gamay."""

import base64
import json
import ssl
import subprocess
from pathlib import Path
from typing import Any

from tests.harness.gamay import Json, run_command
from tests.harness.network import HOST, Endpoint


def make_certificate(folder: Path, address: str = HOST) -> tuple[Path, Path]:
    """A certificate that is its own authority, and its key."""
    folder.mkdir(parents=True, exist_ok=True)
    certificate, key = folder / "node.crt", folder / "node.key"
    request = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = ["-subj", "/CN=gamay-test", "-addext", f"subjectAltName=IP:{address}"]
    files = ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


def basic(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def password_of(user: str) -> str:
    return f"{user}: pass wörd"


class Security:
    """Each user has a password. There is also `admin`, who has a token as well."""

    def __init__(self, folder: Path, **permissions: Json) -> None:
        self.certificate, self.key = make_certificate(folder)
        self.token, token_hash = run_command("secret", "token").stdout.split()
        self.cluster_secret = run_command("secret", "cluster").stdout.strip()
        self.zookeeper_password = "keeper-of-the-zoo"
        admin = {"admin": True, "token": token_hash}
        self.users: dict[str, dict[str, Any]] = {**permissions, "admin": admin}
        for name, settings in self.users.items():
            hashed = run_command("secret", "password", stdin=password_of(name)).stdout.strip()
            self.users[name] = settings | {"password": hashed}

        self.users_file = folder / "users.yaml"
        self.write_users()
        (folder / "secret").write_text(self.cluster_secret + "\n")
        (folder / "zookeeper").write_text(f"gamay:{self.zookeeper_password}\n")
        self.user_flags = ["--users", str(self.users_file)]
        self.flags = [
            *self.user_flags,
            "--tls-cert",
            str(self.certificate),
            "--tls-key",
            str(self.key),
        ]
        self.node_flags = [*self.flags, "--tls-ca", str(self.certificate)]
        self.node_flags += ["--cluster-secret-file", str(folder / "secret")]
        self.node_flags += ["--zk-auth-file", str(folder / "zookeeper")]
        self.tls = ssl.create_default_context(cafile=self.certificate)

    def write_users(self) -> None:
        partial = self.users_file.with_suffix(".partial")
        partial.write_text(json.dumps(self.users))
        partial.rename(self.users_file)

    def connect(self, port: int) -> Endpoint:
        """As the admin."""
        return Endpoint(port, self.tls, {"Authorization": f"Bearer {self.token}"})

    def secrets(self) -> list[str]:
        """All that no reply or log may hold."""
        found = [self.token, self.cluster_secret, self.zookeeper_password]
        found.append(self.key.read_text().splitlines()[1])
        for name, settings in self.users.items():
            header = basic(name, password_of(name))["Authorization"]
            found += [password_of(name), header.split()[1], settings["password"].split(":")[-1]]
        return found


def as_user(name: str) -> dict[str, str]:
    return basic(name, password_of(name))
