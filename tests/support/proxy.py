"""A TCP relay to a test's own server, which counts, and can go wrong after some bytes from it."""

import math
import socket
import threading
from contextlib import suppress


class Relay:
    """After `limit` bytes from the server in all, the open connections meet `then`:

    "cut" closes them; "stall" stops reading from the server; "swallow" drops what the server
    sends; "orphan" closes only the server's side; "freeze" stalls them and all later ones.
    With `again`, that repeats after every further `limit` bytes. `after_round_trips` counts
    answers instead of bytes.
    """

    def __init__(self, server, limit=math.inf, then="cut", again=False, after_round_trips=None):
        self.after_round_trips = after_round_trips
        self.server, self.limit, self.left, self.then, self.again = (
            server,
            limit,
            limit,
            then,
            again,
        )
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = server.url.replace(f":{server.port}/", f":{self.listener.getsockname()[1]}/")
        self.sockets = [self.listener]
        self.reached = threading.Event()
        self.connections = self.faults = 0
        self.sent = 0  # bytes, by the clients
        self.round_trips = 0  # answers that followed something from the client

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
                self.sockets.append(near)
                self.connections += 1
                if self.then == "freeze" and self.reached.is_set():
                    continue
                far = socket.create_connection((self.server.host, self.server.port))
                self.sockets.append(far)
                for each in near, far:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ends = near, far, threading.Event(), self.faults
                for target in self._pass_up, self._pass_down:
                    threading.Thread(target=target, args=ends, daemon=True).start()

    def _pass_up(self, near, far, asked, _):
        with suppress(OSError):
            while data := near.recv(65536):
                self.sent += len(data)
                asked.set()
                far.sendall(data)
            far.shutdown(socket.SHUT_RDWR)

    def _pass_down(self, near, far, asked, faults_before):
        with suppress(OSError):
            while data := far.recv(65536):
                self.round_trips += asked.is_set()
                asked.clear()
                self.left -= len(data)
                if self.left < 0 or (
                    not self.faults and self.round_trips - 1 == self.after_round_trips
                ):
                    self.left = self.limit if self.again else math.inf
                    self.faults += 1
                    self.reached.set()
                if self.faults == faults_before:
                    near.sendall(data)
                elif self.then == "cut":
                    break
                elif self.then != "swallow":
                    if self.then == "orphan":
                        far.shutdown(socket.SHUT_RDWR)
                        far.close()
                    return
            near.shutdown(socket.SHUT_RDWR)
