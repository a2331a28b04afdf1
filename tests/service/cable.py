"""The network between one device and the broker, which a test can cut."""

import socket
import threading
from contextlib import suppress

from examples.rig.mosquitto import HOST


class Cable:
    """Point the device at `address`. `rewrite` sees each piece that the broker sends."""

    def __init__(self, rig, rewrite=bytes):
        self._server = rig.enter_context(socket.create_server((HOST, 0)))
        self.address = f"{HOST}:{self._server.getsockname()[1]}"
        self._broker_port, self._rewrite = rig.broker.port, rewrite
        self._ends, self._whole, self._lock = [], True, threading.Lock()
        rig.callback(self._server.shutdown, socket.SHUT_RDWR)
        rig.callback(self.cut)
        threading.Thread(target=self._serve, daemon=True).start()

    def cut(self):
        with self._lock:
            self._whole = False
            while self._ends:
                with self._ends.pop() as end, suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._whole = True

    def _serve(self):
        with suppress(OSError):
            while True:
                device, _ = self._server.accept()
                with self._lock:
                    if not self._whole:
                        device.close()
                        continue
                    broker = socket.create_connection((HOST, self._broker_port))
                    self._ends += device, broker
                for way in (device, broker, bytes), (broker, device, self._rewrite):
                    threading.Thread(target=_carry, args=way, daemon=True).start()


def _carry(source, target, rewrite):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(rewrite(data))
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
