"""A throw-away MinIO on loopback, a small client for it, and a relay that injects faults."""

from __future__ import annotations

import hashlib
import hmac
import http.client
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import quote
from xml.etree import ElementTree

from support import tools
from support.servers import START_SECONDS, ServerError, call, free_port

PACKAGE = "minio-server=2025.01.20.14.49.07"


@dataclass
class Message:
    """A request (`status` is 0) or a reply. Header names are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes = b""
    method: str = ""
    target: str = ""


def texts(document: bytes, path: str) -> list[str]:
    """The texts of the elements at a path such as Contents/Key."""
    steps = "/".join(f"{{*}}{step}" for step in path.split("/"))
    return [each.text or "" for each in ElementTree.fromstring(document).findall(steps)]


class Minio:
    access_key = "ladle-test"
    secret_key = "s3cret/Key+for-tests"
    kms_key = "test-key"

    def __init__(self, folder: Path, *, tls: bool = False, region: str = "us-east-1") -> None:
        self.folder, self.tls, self.region = folder, tls, region
        self.certificate = folder / "certs" / "public.crt"

    def __enter__(self) -> Self:
        self.port = free_port()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"
        self.certificate.parent.mkdir(parents=True)
        if self.tls:
            request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=minio"
            files = f"-keyout private.key -out {self.certificate.name}"
            names = "-addext subjectAltName=IP:127.0.0.1"
            call(f"openssl {request} {files} {names}".split(), cwd=self.certificate.parent)
        settings = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_SITE_REGION": self.region,
            "MINIO_DOMAIN": "localhost",
            "MINIO_KMS_SECRET_KEY": f"{self.kms_key}:{'A' * 43}=",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_API_ODIRECT": "off",
        }
        program = tools.conda_prefix("minio", [PACKAGE]) / "bin" / "minio"
        options = ["--address", f"127.0.0.1:{self.port}", "--certs-dir", self.certificate.parent]
        with (self.folder / "server.log").open("wb") as log:
            self._process = subprocess.Popen(
                [program, "server", "--quiet", *map(str, options), self.folder / "data"],
                env={"PATH": os.environ["PATH"], **settings},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise ServerError((self.folder / "server.log").read_text())
            time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _is_ready(self) -> bool:
        try:
            return self.request("GET", "/").status == 200
        except OSError:
            return False

    @property
    def environment(self) -> dict[str, str]:
        """Points a client at this server, and at nothing else."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        } | ({"AWS_CA_BUNDLE": str(self.certificate)} if self.tls else {})

    def send(self, request: Message) -> Message:
        """Sends a request as it is."""
        if self.tls:
            trust = ssl.create_default_context(cafile=self.certificate)
            link: http.client.HTTPConnection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=trust
            )
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            link.request(request.method, request.target, request.body, request.headers)
            reply = link.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            return Message(reply.status, headers, reply.read())
        finally:
            link.close()

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        service: str = "s3",
    ) -> Message:
        """Signs as the server's owner. `path` is /BUCKET/KEY."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        own = {"host": f"127.0.0.1:{self.port}", "x-amz-date": now, "x-amz-content-sha256": digest}
        signed = dict(sorted({**own, **(headers or {})}.items()))
        pairs = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted((query or {}).items()))
        lines = "".join(f"{name}:{value}\n" for name, value in signed.items())
        whole = "\n".join([method, quote(path), pairs, lines, ";".join(signed), digest])
        scope = [now[:8], self.region, service, "aws4_request"]
        claim = [
            "AWS4-HMAC-SHA256",
            now,
            "/".join(scope),
            hashlib.sha256(whole.encode()).hexdigest(),
        ]
        key = f"AWS4{self.secret_key}".encode()
        for step in [*scope, "\n".join(claim)]:
            key = hmac.digest(key, step.encode(), "sha256")
        signed["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self.access_key}/{'/'.join(scope)}, "
            f"SignedHeaders={';'.join(signed)}, Signature={key.hex()}"
        )
        return self.send(Message(0, signed, body, method, f"{quote(path)}?{pairs}"))

    def temporary_keys(self, policy: str = "") -> dict[str, str]:
        """AccessKeyId, SecretAccessKey, SessionToken and Expiration from the server's STS."""
        form = "Action=AssumeRole&Version=2011-06-15" + (policy and f"&Policy={quote(policy)}")
        kind = {"content-type": "application/x-www-form-urlencoded"}
        reply = self.request("POST", "/", body=form.encode(), headers=kind, service="sts")
        names = ("AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration")
        return {
            name: texts(reply.body, f"AssumeRoleResult/Credentials/{name}")[0] for name in names
        }

    def bucket(self, headers: Mapping[str, str] | None = None) -> Bucket:
        """A new, empty one."""
        made = Bucket(self, f"b-{uuid.uuid4().hex[:12]}")
        made.call("PUT", headers=headers)
        return made


class Bucket:
    def __init__(self, server: Minio, name: str) -> None:
        self.server, self.name, self.url = server, name, f"s3a://{name}"

    def call(
        self,
        method: str,
        key: str = "",
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
    ) -> Message:
        """Must succeed."""
        reply = self.server.request(method, f"/{self.name}/{key}", query, body, headers)
        if reply.status // 100 != 2:
            raise ServerError(f"{method} {key}: {reply.status} {reply.body!r}")
        return reply

    def read(self, key: str) -> bytes:
        return self.call("GET", key).body

    def write(self, key: str, content: bytes) -> None:
        self.call("PUT", key, body=content)

    def names(self, prefix: str = "") -> list[str]:
        """The first thousand keys."""
        reply = self.call("GET", query={"list-type": "2", "prefix": prefix})
        return texts(reply.body, "Contents/Key")

    def uploads(self) -> list[str]:
        """The keys of pending multipart uploads."""

        def pending(prefix: str) -> list[str]:
            query = {"prefix": prefix, "uploads": ""}
            return texts(self.call("GET", query=query).body, "Upload/Key")

        # Without a whole key, MinIO answers for all of its buckets.
        return [found for key in sorted(set(pending(""))) for found in pending(key)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: StandIn

    def serve(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.answer(Message(0, headers, body, self.command, self.path))
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        sent = {"content-length": str(len(reply.body))} | reply.headers
        sent.pop("transfer-encoding", None)
        for name, value in sent.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)
            self.close_connection |= len(reply.body) != int(sent["content-length"])

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = serve


class StandIn(ThreadingHTTPServer):
    """Serves HTTP on loopback with a function. To answer None is to hang up.

    In front of a Minio, whose `send` the function calls, it is a relay that injects faults.
    """

    request_queue_size = 64

    def __init__(self, answer: Callable[[Message], Message | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A client that a test has killed is no news; anything else is."""
        if not isinstance(sys.exception(), ConnectionError):
            traceback.print_exc()


def refusal(status: int, code: str) -> Message:
    body = f"<Error><Code>{code}</Code><Message>injected</Message></Error>"
    return Message(status, {}, body.encode())
