"""Scenes that teach the talk network: requests over other talk, and users who are alone.

The lone users do all that could be mistaken for another, softer voice.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from scipy import ndimage, signal

from edgeturn.audio import RATE
from edgeturn.audio.frontend import Frontend
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing import talk
from edgeturn.hearing.blocks import BLOCK, BLOCK_FRAMES, BLOCK_S
from edgeturn.hearing.gate import SPEECH_LOG_ODDS, STATE_SIZE
from edgeturn.hearing.segmenter import Span
from edgeturn.inference import open_session
from models.training.noises import NoiseFiles, Noises, coloured, load_noises, unit_level
from models.training.playback import simulated_room, small_loudspeaker, through
from models.training.rooms import clipped, gain, speech_of, whispered
from models.training.workers import in_parallel

_SCENES_A_JOB = 500
_LONGEST_TURN_S = 6.0
_MOST_TURNS = 150  # a "speaker" with more is a telephone that many people call from
_TALK_SHARE = 0.5
_AUDIBLE_DB = -15  # under the user


class Scene(NamedTuple):
    """A row for each block that the floor would keep."""

    cues: np.ndarray
    is_user: np.ndarray
    is_talk: np.ndarray  # and not the user
    has_talk: np.ndarray  # audibly, be it under the user


@dataclass(frozen=True)
class _Speech:
    """A sound, with the spans of its speech in the scene's time."""

    sound: np.ndarray
    at_s: float
    spans: tuple[Span, ...]

    @property
    def end_s(self) -> float:
        return self.spans[-1][1]

    def starting_at(self, t: float) -> "_Speech":
        shift_s = t - self.spans[0][0]
        spans = tuple((start + shift_s, end + shift_s) for start, end in self.spans)
        return _Speech(self.sound, self.at_s + shift_s, spans)

    def louder(self, decibels: float) -> "_Speech":
        return replace(self, sound=self.sound * float(gain(decibels)))


def make_scenes(
    recordings: list[Recording], noises: NoiseFiles, gate: bytes, count: int
) -> list[Scene]:
    seeds = [range(count)[at : at + _SCENES_A_JOB] for at in range(0, count, _SCENES_A_JOB)]
    jobs = [(recordings, noises, gate, each) for each in seeds]
    return [scene for part in in_parallel(_scenes, jobs, "talk scenes") for scene in part]


def bump(rng: np.random.Generator) -> np.ndarray:
    """A knock, a plosive's pop or a cough, of 0.05 to 0.4 s, at unit level."""
    t = np.arange(round(rng.uniform(0.05, 0.4) * RATE)) / RATE
    sound = rng.standard_normal(len(t))
    if rng.random() < 0.5:  # the vocal folds join in
        cycles = np.cumsum(rng.uniform(90, 380) * (1 - rng.uniform(0, 0.4) * t / t[-1])) / RATE
        sound = sound * rng.uniform(0.05, 0.8) + unit_level(np.diff(cycles % 1, prepend=0))
    if rng.random() < 0.3:
        sound = signal.lfilter(*signal.butter(2, rng.uniform(80, 600), fs=RATE), sound)
    else:
        formants = rng.uniform((300, 900, 2000), (900, 2000, 3800))
        peaks = (signal.iirpeak(hertz, rng.uniform(2, 10), RATE) for hertz in formants)
        sound = np.sum([signal.lfilter(*peak, sound) * rng.uniform(0.2, 1) for peak in peaks], 0)
    swell = np.minimum(t / rng.uniform(0.001, 0.03), np.exp(-rng.uniform(0.5, 5) * t / t[-1]))
    return unit_level(sound * swell)


def _scenes(
    recordings: list[Recording], noises: NoiseFiles, gate: bytes, seeds: range
) -> list[Scene]:
    cast, network, scenes = _Cast(recordings), open_session(gate), []
    for seed in seeds:
        rng = np.random.default_rng([9, seed])
        users, others = _with_talk(cast, rng) if rng.random() < _TALK_SHARE else _alone(cast, rng)
        length = round((max(each.end_s for each in users + others) + 0.5) / BLOCK_S) * BLOCK
        user, other = _track(users, length), _track(others, length)
        sound = user + other + _disturbances(users, length, load_noises(noises), rng)
        frames = Frontend().process(clipped(sound * 32768 * gain(rng.uniform(-52, -17))))
        state = np.zeros((1, 1, STATE_SIZE), np.float32)
        log_odds = network.run(None, {"frames": frames, "state": state})[0]
        reach = talk.LEAD_BLOCKS + talk.HANG_BLOCKS + 1
        is_kept = ndimage.maximum_filter1d(
            log_odds.max(axis=1) > SPEECH_LOG_ODDS, reach, origin=reach // 2 - talk.LEAD_BLOCKS
        )
        ends_s = (1 + np.flatnonzero(is_kept)) * BLOCK_S
        if len(ends_s):
            features = frames[BLOCK_FRAMES - 1 :: BLOCK_FRAMES][is_kept]
            gaps_s = np.diff(ends_s, prepend=ends_s[0])
            cues = talk.cues_of(features, log_odds[is_kept, 0], gaps_s).astype(np.float16)
            is_user = _within([span for each in users for span in each.spans], ends_s)
            is_talk = _within([(others[0].spans[0][0], np.inf)] if others else [], ends_s)
            of_user, of_talk = (x.reshape(-1, BLOCK).std(axis=1)[is_kept] for x in (user, other))
            has_talk = of_talk > np.maximum(of_user * gain(_AUDIBLE_DB), gain(-40))
            scenes.append(Scene(cues, is_user, is_talk & ~is_user, has_talk))
    return scenes


class _Cast:
    """Draws people, each with a voice and a place in a room."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings, self._by_speaker = recordings, defaultdict(list)
        for recording in recordings:
            self._by_speaker[recording.speaker].append(recording)

    def person(self, rng: np.random.Generator) -> "_Person":
        first = self._recordings[rng.integers(len(self._recordings))]
        turns = self._by_speaker[first.speaker]
        speed = rng.choice([1, rng.uniform(0.85, 1.2)])
        return _Person(turns if len(turns) <= _MOST_TURNS else [first], speed, _place(rng))


@dataclass(frozen=True)
class _Person:
    turns: list[Recording]
    speed: float
    place: np.ndarray  # its impulse response

    def says(self, rng: np.random.Generator, change_share: float = 0.0) -> _Speech:
        """At unit level, but for any change of voice on the way."""
        turn = self.turns[rng.integers(len(self.turns))]
        first_s = turn.speech[0][0]
        last_s = min(turn.end_s, first_s + rng.uniform(2.0, _LONGEST_TURN_S))
        margin_s = rng.choice([0.02, 0.3]) if last_s == turn.end_s else 0.0
        from_s = max(first_s - margin_s, 0)
        sound = _samples(turn)[round(from_s * RATE) : round((last_s + margin_s) * RATE)]
        sound = sound.astype("f4") - sound.mean(dtype="f4")
        if self.speed != 1:
            sound = soxr.resample(sound, RATE * self.speed, RATE, "LQ")
        spans = tuple(
            ((start - from_s) / self.speed, (min(end, last_s) - from_s) / self.speed)
            for start, end in turn.speech
            if start < last_s
        )
        sound = np.pad(sound * signal.windows.tukey(len(sound), 160 / len(sound)), (0, RATE // 3))
        heard = through(self.place, sound)
        level = speech_of(heard, spans).std() + 1e-9
        while rng.random() < change_share:
            heard, change_share = _changed(heard, spans, rng), change_share / 4
        return _Speech(heard / level, 0.0, spans)


_samples = cache(Recording.samples)


def _place(rng: np.random.Generator) -> np.ndarray:
    response = simulated_room(rng) if rng.random() < 0.75 else np.eye(1, 256)[0]
    return small_loudspeaker(response, rng) if rng.random() < 0.25 else response


def _changed(sound: np.ndarray, spans: tuple[Span, ...], rng: np.random.Generator) -> np.ndarray:
    """The speaker turns away, trails off, whispers or speaks up, for one word or for many."""
    start_s, end_s = spans[0][0], spans[-1][1]
    word_s = min(rng.uniform(0.15, 0.8), 0.45 * (end_s - start_s))
    pauses_s = [start - 0.1 for start, _ in spans[1:]]
    anywhere_s = rng.uniform(start_s + word_s, end_s - word_s, 2)
    at_s = rng.choice([start_s + word_s, end_s - word_s, *anywhere_s, *pauses_s])
    is_brief = rng.random() < 0.25
    decibels, other = rng.uniform(5, 22) * rng.choice([-1, 1 if is_brief else -1, 1]), sound
    if rng.random() < 0.5:  # a soft voice is duller, and a loud one brighter
        dull = signal.lfilter(*signal.butter(1, rng.uniform(700, 3500), fs=RATE), sound)
        other = dull if decibels < 0 else signal.lfilter([1, -rng.uniform(0.3, 0.8)], 1, sound)
    if rng.random() < 0.4:  # and lower, or higher
        at, speed = round(at_s * RATE), 1 + decibels * rng.uniform(0, 0.007)
        other = np.interp(at + (np.arange(len(sound)) - at) * speed, np.arange(len(sound)), other)
    if decibels < 0 and rng.random() < 0.25:  # less of it comes directly
        other = through(simulated_room(rng, direct_db=(-4, 8)), other)
    elif decibels < 0 and rng.random() < 0.06:
        other = np.resize(whispered(other, rng), len(sound))
    other = unit_level(other) * sound.std()
    ramp_s = rng.choice([0.03, rng.uniform(0.03, 0.6)])
    times_s = [at_s - ramp_s, at_s + ramp_s]
    shares = [1, 0] if rng.random() < 0.35 else [0, 1]
    if is_brief:
        back_s = times_s[1] + rng.uniform(0.1, rng.choice([0.3, 1]))
        times_s, shares = [*times_s, back_s, back_s + 0.1], [*shares, *shares[::-1]]
    share = np.interp(np.arange(len(sound)) / RATE, times_s, shares)
    return (sound * (1 - share) + other * share) * gain(decibels * share)


def _alone(cast: _Cast, rng: np.random.Generator) -> tuple[list[_Speech], list[_Speech]]:
    """One person's turns, or now and then those of people who wait for each other."""
    person = cast.person(rng)
    users = [person.says(rng, 0.75).starting_at(rng.uniform(0.1, 0.6))]
    while users[-1].end_s < 6 and rng.random() < 0.45:
        gap_s = rng.uniform(0.15, rng.choice([0.8, 2.8]))
        if len(person.turns) == 1 or rng.random() < 0.2:
            person, gap_s = cast.person(rng), rng.uniform(0.8, 2.8)
        elif rng.random() < 0.3:
            person = replace(person, place=_place(rng))
        turn = person.says(rng, 0.3).louder(rng.normal(0, 8))
        users.append(turn.starting_at(users[-1].end_s + gap_s))
    return users, []


def _with_talk(cast: _Cast, rng: np.random.Generator) -> tuple[list[_Speech], list[_Speech]]:
    """The talk begins before the first request or during it, and mostly outlasts the last."""
    person, is_late = cast.person(rng), rng.random() < 0.35
    users = [person.says(rng, 0.15).starting_at(0.4 if is_late else rng.uniform(0.7, 4.2))]
    from_s = rng.uniform(0.4, min(users[0].end_s, 2.4) + 0.1) if is_late else 0.2
    if rng.random() < 0.3:
        if len(person.turns) == 1 or rng.random() < 0.25:
            person = cast.person(rng)
        turn = person.says(rng, 0.15).louder(rng.uniform(-3, 4))
        users.append(turn.starting_at(users[0].end_s + rng.uniform(0.3, 3)))
    until_s = users[-1].end_s + rng.uniform(0.8, rng.choice([1.5, 4]))
    if not is_late and rng.random() < 0.1:  # the assistant has turned it down
        until_s = rng.uniform(users[-1].spans[0][0] + 0.2, users[-1].end_s + 0.3)
    under_db, place = rng.uniform(7, rng.choice([17, 28])), _place(rng)
    others: list[_Speech] = []
    while from_s < until_s:
        if not others or len(person.turns) == 1 or rng.random() < 0.7:
            person = replace(cast.person(rng), place=place)
        others.append(person.says(rng).louder(rng.normal(-under_db, 1)).starting_at(from_s))
        from_s = others[-1].end_s + rng.uniform(0.0, rng.choice([0.4, 0.4, 1.2]))
    last = others.pop()
    sound = last.sound[: round((until_s - last.at_s) * RATE)]
    others.append(_Speech(sound, last.at_s, ((last.spans[0][0], until_s),)))
    return users, others


def _disturbances(
    users: list[_Speech], length: int, noises: Noises, rng: np.random.Generator
) -> np.ndarray:
    sound = coloured(length, rng) * gain(-rng.uniform(rng.choice([15, 32, 32]), 60))
    if rng.random() < 0.22:
        sound += noises.draw(length, rng) * gain(-rng.uniform(6, 30))
    while rng.random() < 0.26:
        turn = users[rng.integers(len(users))]
        at_s = turn.spans[0][0] - rng.uniform(0, 0.7)
        at_s = rng.choice([at_s, rng.uniform(at_s, turn.end_s + 0.3)])
        heard = through(_place(rng), np.pad(bump(rng), (0, RATE // 4)))
        sound += _track([_Speech(heard, at_s, ()).louder(rng.uniform(2, 24))], length)
    return sound


def _track(parts: list[_Speech], length: int) -> np.ndarray:
    track = np.zeros(length, np.float32)
    for part in parts:
        at = round(part.at_s * RATE)
        place, sound = track[max(at, 0) :], part.sound[max(-at, 0) :]
        place[: len(sound)] += sound[: len(place)]
    return track


def _within(spans: list[Span], ends_s: np.ndarray) -> np.ndarray:
    starts, ends = np.reshape(spans, (-1, 2, 1)).transpose(1, 0, 2)
    return ((starts < ends_s) & (ends_s < ends + BLOCK_S)).any(axis=0)
