"""The real command as a process, and plain clients for it."""

import json
import re
from contextlib import contextmanager
from http.client import HTTPConnection

from websockets.sync.client import connect

from edgeturn.audio import RATE
from examples.rig import ServiceProcess, wait_until
from examples.rig.waiting import TIMEOUT_S
from tests.maptask.scripted import ScriptedPage


class Server(ServiceProcess):
    def __init__(self, folder, *options, prelude=""):
        self.out = folder / "out"
        options = ["--port", "0", "--out", str(self.out), "--recognizer", "none", *options]
        super().__init__(folder, options, {}, prelude, subcommand="maptask")
        found = wait_until(
            lambda: re.search(r"http://127.0.0.1:(\d+)/", self.log), lambda: self.log
        )
        self.url, self.port = found[0], int(found[1])

    def request(self, method, path, body=None, **headers):
        """The status, the body and the headers."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, json.dumps(body) if type(body) is dict else body, headers)
        with connection.getresponse() as response:
            return response.status, response.read(), response.headers

    def get(self, path):
        status, body, _ = self.request("GET", f"/api/{path}")
        assert status == 200, body
        return json.loads(body)

    def await_dialogues(self, count):
        return wait_until(lambda: len(found := self.get("dialogues")) == count and found)

    def connect(self, **options):
        url = f"ws://127.0.0.1:{self.port}/api/talk"
        return connect(url, proxy=None, open_timeout=TIMEOUT_S, max_queue=None, **options)

    @contextmanager
    def talking(self, **details):
        with self.connect() as socket:

            def exchange(payload):
                socket.send(payload)
                return receive_until(socket, "live") if isinstance(payload, bytes) else []

            page = ScriptedPage(exchange)
            page.socket = socket
            page.send("start", **{"rate": RATE, "headphones": True} | details)
            page.messages += receive_until(socket, "started")
            yield page


def receive_until(socket, type_):
    """Or until an error."""
    messages = []
    while not messages or messages[-1]["type"] not in (type_, "error"):
        messages.append(json.loads(socket.recv(TIMEOUT_S)))
    return messages
