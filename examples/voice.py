"""Speaks through espeak-ng, and tells edgeturn when."""

import subprocess
import threading

from examples.device import Device


class Voice:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._playing: tuple[subprocess.Popen[bytes], threading.Thread] | None = None

    def say(self, text: str, act: str = "statement") -> None:
        """Returns at once."""
        self.stop()
        print(f"Saying: {text}", flush=True)
        self._device.send("speaking", text=text, act=act)
        espeak = subprocess.Popen(["espeak-ng", "-v", "en-us", "--", text])
        reporter = threading.Thread(target=self._report_end, args=[espeak])
        reporter.start()
        self._playing = espeak, reporter

    def wait(self) -> None:
        if self._playing:
            self._playing[1].join()

    def stop(self) -> None:
        if self._playing:
            self._playing[0].terminate()
            self.wait()

    def _report_end(self, espeak: subprocess.Popen[bytes]) -> None:
        espeak.wait()
        self._device.send("spoken")
