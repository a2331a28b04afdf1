"""Corrects how often a word is repeated in a text, by counting it in the audio.

Moonshine loses count in "seven seven seven seven", by one or without end. But one speaker's
repeats sound alike: a moment of one matches a moment of each other, and little else.
"""

import re
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeturn.audio import HOP, Frames, Samples
from edgeturn.audio.frontend import INTENSITY, MEL, Frontend

_WORD = re.compile(r"\d|[^\W\d]+(?:'\w+)?")  # each digit is one
_ROUND_NUMBER = re.compile(r"[1-9],?0{2,6}(?:,000)*(?!\d)")  # whose zeros were not said
_LONGEST_PHRASE = 3
_FEWEST = 3  # fewer repeats than this are counted right
_RUNAWAY = 9  # from this many on, the decoder's count says nothing
_MOST = 24

_WORD_FRAMES = 18  # a quick word
_MOMENT = 8  # steps of two frames
_RANGE_DB = 60
_COSINES = np.cos(np.outer(np.arange(40) + 0.5, np.arange(13)) * np.pi / 40).astype(np.float32)
_COSINES[:, 0] = 0.35  # loudness counts for less than the spectrum's shape
_CHANCE = 0.1  # the similarity of unrelated moments
_UNEVENNESS = 2.2  # the longest time between repeats, over the shortest
_NO_EVIDENCE = 0.002
_CLEAR_EVIDENCE = 0.18
_DECODER_TRUST = 3.0  # how many times the evidence it takes to overrule the decoder


@dataclass(frozen=True)
class _Run:
    ends: list[int]  # of each repeat in the text
    words_before: int
    words_after: int


def recounted(text: str, samples: Samples) -> str:
    runs = sorted(_runs(text), key=lambda run: -len(run.ends))
    if not runs or (len(runs) > 1 and len(runs[0].ends) < _RUNAWAY):
        return text  # the audio would not tell which run it is counting
    ends, written = runs[0].ends, len(runs[0].ends)
    evidence = _evidence(_frames_of(runs[0], samples)) + _NO_EVIDENCE
    if written < _RUNAWAY:
        # A number sounds like fewer repeats than it has digits: "eleven eleven".
        evidence[written] = max(evidence[written] * _DECODER_TRUST, evidence[written // 2])
        fewest = max(written - 1, _FEWEST)
        said = fewest + int(evidence[fewest : written + 2].argmax())
    else:
        said = 1 + int(evidence[1:].argmax())
    more = text[ends[-2] : ends[-1]] * (said - written)
    return text[: ends[min(said, written) - 1]] + more + text[ends[-1] :]


def has_run(text: str, count: int) -> bool:
    """Whether the text has one word that many times in a row."""
    return any(len(list(run)) == count for _, run in groupby(_WORD.findall(text.lower())))


def one_repeat(samples: Samples) -> tuple[Samples, int] | None:
    """The first of the repeats and their number, if the audio is clearly one sound repeated."""
    frames = Frontend().process(samples)
    evidence = _evidence(frames)
    count = int(evidence.argmax())
    if evidence[count] < _CLEAR_EVIDENCE:
        return None
    first, last = _speech_in(frames)
    period = (last - first) // count
    earliest = first + 2 * period // 3
    dip = earliest + int(frames[earliest : earliest + 2 * period // 3 + 1, INTENSITY].argmin())
    return samples[: dip * HOP], count


def _runs(text: str) -> list[_Run]:
    """Of the shortest phrase that has any."""
    found = list(_WORD.finditer(_ROUND_NUMBER.sub(lambda number: "x" * len(number[0]), text)))
    words, runs = [word[0].lower() for word in found], []
    for period in range(1, _LONGEST_PHRASE + 1):
        first = 0
        for again, group in groupby(map(str.__eq__, words, words[period:])):
            length = len(list(group))
            if again and (count := length // period + 1) >= _FEWEST:
                after = first + count * period
                ends = [word.end() for word in found[first + period - 1 : after : period]]
                runs.append(_Run(ends, first, len(words) - after))
            first += length
        if runs:
            break
    return runs


def _frames_of(run: _Run, samples: Samples) -> Frames:
    """Without the least time that the words around it took."""
    frames = Frontend().process(samples)
    first, last = _speech_in(frames)
    start = first + (_WORD_FRAMES * run.words_before - 6 if run.words_before else -10)
    end = last - (_WORD_FRAMES * run.words_after - 6 if run.words_after else -12)
    return frames[max(start, 0) : end] if end - start > 2 * _WORD_FRAMES else frames


def _speech_in(frames: Frames) -> tuple[int, int]:
    loud = np.flatnonzero(frames[:, INTENSITY] > frames[:, INTENSITY].max() - 25)
    return loud[0], loud[-1]


def _evidence(frames: Frames) -> NDArray[np.float64]:
    """For each count: how clearly that many evenly spaced matches stand out from the rest."""
    evidence = np.zeros(_MOST + 1)
    if len(frames) <= 2 * _WORD_FRAMES:
        return evidence
    rows = _similarities(frames)
    for row in rows:
        nearby = sliding_window_view(np.pad(row, _MOMENT - 1), 2 * _MOMENT - 1).max(axis=1)
        peaks = np.flatnonzero((row == nearby) & (row > _CHANCE))
        peaks = peaks[np.argsort(-row[peaks])]
        drops = -np.diff(row[peaks], append=_CHANCE)
        for count in range(2, min(len(peaks), _MOST) + 1):
            gaps = np.diff(np.sort(peaks[:count]))
            if gaps.max() <= _UNEVENNESS * gaps.min():
                evidence[count] += drops[count - 1] ** 2 / len(rows)
    return evidence


def _similarities(frames: Frames) -> NDArray[np.float32]:
    """A row for each loud moment: how like it each moment's cepstrum is, up to 1."""
    steps = frames[: len(frames) // 2 * 2].reshape(len(frames) // 2, 2, -1).mean(axis=1)
    loud = steps[:, INTENSITY] > steps[:, INTENSITY].max() - 20
    cepstra = np.maximum(steps[:, MEL], steps[:, MEL].max() - _RANGE_DB) @ _COSINES
    cepstra -= cepstra[loud].mean(axis=0)
    moments = sliding_window_view(cepstra, _MOMENT, axis=0).reshape(len(steps) - _MOMENT + 1, -1)
    power = np.square(moments).sum(axis=1) + 1e-6
    rows = loud[_MOMENT // 2 :][: len(moments)]
    return 2 * moments[rows] @ moments.T / (power[rows, None] + power)
