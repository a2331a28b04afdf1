"""Learns how the amplifier and loudspeaker bend and clip a signal, which no linear filter can.

The curve is piecewise linear. Each of its bends, sent through the room's response, is a signal that
may explain some of the residual, and least squares says how much.
"""

import numpy as np
from numpy.typing import NDArray

from edgeturn.hearing.blocks import BLOCK

Floats = NDArray[np.float32]

_ODD_AT = (500 * 1.42 ** np.arange(12)).astype(np.float32)
_EVEN_AT = _ODD_AT[1::4]
_KNOTS = np.concatenate([[-40_000], -_ODD_AT[::-1], [0], _ODD_AT, [40_000]]).astype(np.float32)
_MEMORY = 0.5
_STIFFNESS = 100.0  # the evidence that it takes to bend the curve by its whole slope
_LEAST_EXPLAINED = 0.02  # of the residual, for a straight curve to be bent at all


def _bends(played: Floats) -> Floats:
    size = np.abs(played)
    odd = np.copysign(np.maximum(size - _ODD_AT[:, None], 0), played)
    return np.concatenate([odd, np.maximum(size - _EVEN_AT[:, None], 0)])


class Distortion:
    def __init__(self) -> None:
        self._curve: Floats | None = None  # its values at the knots
        self._evidence = np.zeros((len(_ODD_AT) + len(_EVEN_AT),) * 2)

    def applied_to(self, played: bytes) -> bytes:
        """Floats in, floats out."""
        if self._curve is None:
            return played
        return np.interp(np.frombuffer(played, "f4"), _KNOTS, self._curve).astype("f4").tobytes()

    def learn(self, played: bytes, residual: bytes, response: Floats) -> None:
        """`residual` is what a filter with that `response` left of the echo of `played`."""
        now, left = np.frombuffer(self.applied_to(played), "f4"), np.frombuffer(residual, np.int16)
        signals = np.concatenate([now[None], _bends(np.frombuffer(played, "f4"))])
        active = np.flatnonzero(signals.any(axis=1))
        if len(active) < 2 or len(left) < 2 * len(response):
            return
        size = 1 << (len(left) - 1).bit_length()
        echoes = np.zeros((len(signals), len(left) - len(response)), np.float32)
        spectra = np.fft.rfft(signals[active], size) * np.fft.rfft(response, size)
        echoes[active] = np.fft.irfft(spectra)[:, len(response) : len(left)]
        # Blocks in which a user talks count little.
        blocks = left[len(response) :].astype(np.float32).reshape(-1, BLOCK)
        power = blocks.var(axis=1)
        weights = np.repeat((power + np.quantile(power, 0.3) + 1) ** -0.5, BLOCK).astype("f4")
        rows = np.concatenate([echoes, blocks.reshape(1, -1)]) * weights
        moments = (rows @ rows.T).astype(float)
        # A mere change of level is the filter's to learn.
        level = moments[0] / (moments[0, 0] + 1e-9)
        moments -= np.outer(level, moments[0])
        self._evidence = _MEMORY * self._evidence + moments[1:-1, 1:-1]
        stiffness = _STIFFNESS * np.eye(len(self._evidence))
        step = np.linalg.solve(self._evidence + stiffness, moments[1:-1, -1])
        if self._curve is not None or step @ moments[1:-1, -1] > _LEAST_EXPLAINED * moments[-1, -1]:
            curve = _KNOTS if self._curve is None else self._curve
            self._curve = (curve * (1 - step @ level[1:-1]) + step @ _bends(_KNOTS)).astype("f4")
