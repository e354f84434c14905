"""Faults between the program and a real metastore."""

import contextlib
import select
import signal
import socket
import threading
from urllib.parse import urlsplit

NO_PAUSE = "hive.metastore.client.connect.retry.delay=0"


class Relay:
    """Passes a client's bytes to the metastore and back, and strikes at the given moment.

    Moment 2n is just before call n arrives; 2n + 1, just before its reply does. In place of a
    number, a method's name in bytes is the moment before its first reply. If `strike` returns true,
    the connection ends there.
    """

    def __init__(self, uri, moment, strike):
        self.port, self.moment, self.strike = urlsplit(uri).port, moment, strike
        self.passed, self.has_struck, self.refusals = 0, False, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"thrift://127.0.0.1:{self.listener.getsockname()[1]}"
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def _serve(self):
        while True:
            try:
                client, _ = self.listener.accept()
            except OSError:
                return
            with client, contextlib.suppress(ConnectionError):
                self.refusals -= 1
                if self.refusals < 0:
                    with socket.create_connection(("localhost", self.port)) as server:
                        self._pass(client, server)

    def _is_due(self, data, is_reply):
        self.passed += 1
        if isinstance(self.moment, bytes):
            return is_reply and self.moment in data[:80] and not self.has_struck
        return self.passed - 1 == self.moment

    def _pass(self, client, server):
        self.client, last = client, server
        while True:
            sender = select.select([client, server], [], [])[0][0]
            data = sender.recv(1 << 20)
            if not data:
                return
            if sender is not last and self._is_due(data, sender is server):
                self.has_struck = True
                if self.strike():
                    return
            last = sender
            (server if sender is client else client).sendall(data)

    def close(self):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


def run_struck(ladle, metastore, arguments, moment, blow, *properties):
    """The finished run with its `errors`, or None if it ended before that moment.

    The blow is a function to call meanwhile, a signal, or one of these:
    cut        the connection ends
    restarted  so do the next two
    gone       so do all
    silent     nothing more comes over it
    ignored    the same, and the run gets SIGINT
    """
    started, ready = [], threading.Event()

    def strike():
        ready.wait()
        if callable(blow):
            blow()
        elif blow in ("restarted", "gone"):
            relay.refusals = 2 if blow == "restarted" else 1_000_000
        elif blow.startswith("SIG") or blow == "ignored":
            started[0].send_signal(getattr(signal, blow, signal.SIGINT))
        while blow in ("silent", "ignored") and relay.client.recv(1 << 20):
            pass
        return not callable(blow) and blow != "SIGTERM"

    relay = Relay(metastore.uri, moment, strike)
    settings = [f"-D{each}" for each in (f"hive.metastore.uris={relay.uri}", NO_PAUSE, *properties)]
    try:
        started.append(process := ladle.start(arguments[0], *settings, *arguments[1:]))
        ready.set()
        process.errors = process.communicate(timeout=120)[1]
        print(moment, process.errors)
    finally:
        relay.close()
    return process if relay.has_struck else None
