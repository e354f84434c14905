"""A TCP relay to a test's own server, which can go wrong after some bytes from it."""

import socket
import threading
from contextlib import suppress


class Relay:
    """After `limit` bytes from the server in all, `then` is "cut" or "stall"."""

    def __init__(self, server, limit, then):
        self.server, self.left, self.then = server, limit, then
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url.replace(f":{server.port}/", f":{self.listener.getsockname()[1]}/")
        self.sockets = [self.listener]
        self.reached = threading.Event()

    def login(self, parameters=""):
        return ["--connect", self.url + parameters, *self.server.login[2:]]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection((self.server.host, self.server.port))
                self.sockets += [near, far]
                counted = not self.reached.is_set()
                for ends in (near, far, False), (far, near, counted):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, counted):
        with suppress(OSError):
            while data := source.recv(65536):
                self.left -= len(data) if counted else 0
                if counted and self.left < 0:
                    self.reached.set()
                    if self.then == "stall":
                        return
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
