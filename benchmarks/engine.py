"""The engine's CPU beside its peers', in a quiet room and for whole turns.

Both sides are fed the same audio 20 ms at a time. They take turns, and each one's best pass counts,
so that loading and warming up count for neither.

- A quiet room is noise with the spectrum and level of the silences in a recorded turn. Rooms of
  digital silence are left out, and the first 5 s of each are not timed.
- A turn is a recorded one with 3.5 s of its room after it, from a seeded sample of the test split.
- The peer's Moonshine decodes each turn once, given its labelled start and end.
- Vosk has a Korean model and hears the same English recordings. `turns.restore` is off there.
  It builds its search graph as it goes, so it gets one pass cold and another warm.

Cost against pauses uses a synthesised turn of growing length. A high patience holds at its pauses.
A low one responds at them, and each `restore` then has the joined audio recognised again.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from benchmarks.markdown import table
from benchmarks.peers import BareVosk, Pipeline, Policy, PublishedMoonshine, Silero
from benchmarks.workload import Script, Workload, blocks, cpu_s, hesitant_turn, vosk_model
from edgeturn.audio import RATE, Samples
from edgeturn.audio.room_tone import room_tone
from edgeturn.config import Config, RecognizerName, RecognizerSettings, TurnSettings
from edgeturn.events import Commit, Event, Restore
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models

SETTLE_S = 5
_MARGIN_S = 0.2  # around what the peer's Moonshine reads

Feed = Callable[[bytes], object]


def tables(workload: Workload) -> Iterator[str]:
    models = cache(_load)  # freed with the tables, as Vosk's are large
    header = ["Path", "edgeturn", "Peer", "Its CPU", "Ratio"]
    yield table("The engine's CPU", header, _rows(workload, models))

    counts = workload.size((5, 10, 20, 40), (2, 4))
    names: tuple[RecognizerName, ...] = ("none", "moonshine")
    rows = [
        [f"`{name}`", way, *(_cost_of_pauses(models(name), patience, count) for count in counts)]
        for name in names
        for way, patience in {"held": 10.0, "restored": 0.1}.items()
    ]
    header = ["Recognizer", "Pauses are", *(f"{count} pauses" for count in counts)]
    yield table("CPU for each pause of one turn", header, rows)


def _rows(workload: Workload, models: Callable[[RecognizerName], Models]) -> Iterator[list[str]]:
    def engine(name: RecognizerName) -> Feed:
        return Engine(Config(turns=TurnSettings(restore=name != "vosk")), models(name)).feed

    passes = workload.size(3, 1)
    tones = (room_tone(each.samples(), SETTLE_S + 20) for each in workload.sample(30))
    rooms = [tone for tone in tones if tone.std() >= 1][: workload.size(20, 2)]
    quiet = _best(
        passes,
        lambda: _quiet_s(lambda: engine("moonshine"), rooms),
        lambda: _quiet_s(lambda: Silero().feed, rooms),
    )
    yield _row("A second of a quiet room", "Silero", quiet)

    script = Script(workload.sample(workload.size(50, 3)))
    moonshine, audio = PublishedMoonshine(), blocks(script.audio)
    spoken = [
        script.audio[round(max(start_s - _MARGIN_S, 0) * RATE) : round((end_s + _MARGIN_S) * RATE)]
        for start_s, end_s in script.turns
    ]
    costs_s = _best(
        passes,
        lambda: cpu_s(engine("none"), audio),
        lambda: cpu_s(Pipeline(Policy()).feed, audio),
        lambda: cpu_s(engine("moonshine"), audio),
        lambda: cpu_s(moonshine.transcribe, spoken),
    )
    none_s, detector_s, text_s, decoder_s = (cost_s / len(spoken) for cost_s in costs_s)
    yield _row("A turn, `none`", "Silero + Smart Turn", [none_s, detector_s])
    peer = "Silero + Smart Turn + Moonshine"
    yield _row("A turn, `moonshine`", peer, [text_s, detector_s + decoder_s])

    count, bare = workload.size(10, 2), BareVosk()
    short = blocks(Script(workload.sample(count)).audio)
    first = blocks(Script(workload.sample(1)).audio)
    for path, heard, turns in (
        ("The first turn", first, 1),
        ("One of the next turns", short[len(first) :], count - 1),
        ("A turn heard before", short, count),
    ):
        costs_s = [cpu_s(feed, heard) / turns for feed in (engine("vosk"), bare.feed)]
        yield _row(f"{path}, `vosk`", "Bare Vosk", costs_s)
    few = rooms[: workload.size(3, 1)]
    quiet = [_quiet_s(lambda: engine("vosk"), few), _quiet_s(lambda: bare.feed, few)]
    yield _row("A second of a quiet room, `vosk`", "Bare Vosk", quiet)


def _load(name: RecognizerName) -> Models:
    return Models.load(Config(recognizer=RecognizerSettings(name, vosk_model=str(vosk_model()))))


def _best(passes: int, *measures: Callable[[], float]) -> list[float]:
    results = [[measure() for measure in measures] for _ in range(passes)]
    return list(map(min, zip(*results, strict=True)))


def _quiet_s(new_listener: Callable[[], Feed], rooms: Sequence[Samples]) -> float:
    """For a second of audio."""
    total_s = 0.0
    for room in rooms:
        feed, (settling, timed) = new_listener(), (room[: SETTLE_S * RATE], room[SETTLE_S * RATE :])
        cpu_s(feed, blocks(settling))
        total_s += cpu_s(feed, blocks(timed)) / (len(timed) / RATE)
    return total_s / len(rooms)


def _row(path: str, peer: str, costs_s: Sequence[float]) -> list[str]:
    ours, theirs = (f"{1000 * cost_s:.{2 if cost_s < 0.01 else 0}f} ms" for cost_s in costs_s)
    return [path, ours, peer, theirs, f"{costs_s[0] / costs_s[1]:.2f}"]


def _cost_of_pauses(models: Models, patience: float, pauses: int) -> str:
    engine = Engine(Config(turns=TurnSettings(patience, max_turn_s=120)), models)
    events: list[Event] = []
    cost_s = cpu_s(lambda block: events.extend(engine.feed(block)), blocks(hesitant_turn(pauses)))
    cost_s += cpu_s(lambda _: events.extend(engine.finish()), [None])
    restores, turns = (sum(isinstance(e, kind) for e in events) for kind in (Restore, Commit))
    notes = [f"{restores} restores"] * (restores > 0) + [f"{turns} turns"] * (turns != 1)
    return ", ".join([f"{1000 * cost_s / (pauses + 1):.1f} ms", *notes])
