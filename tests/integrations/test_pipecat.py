"""In a real Pipecat pipeline, behind its own VAD. `make test-pipecat` installs what it needs."""

import asyncio

import pytest
import soxr

pytest.importorskip("pipecat.turns.user_turn_processor", exc_type=ImportError)

from pipecat.audio.turn.base_turn_analyzer import EndOfTurnState
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import InputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.task import PipelineParams
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.tests.utils import run_test
from pipecat.turns.user_start import VADUserTurnStartStrategy
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy
from pipecat.turns.user_turn_processor import UserTurnProcessor
from pipecat.turns.user_turn_strategies import UserTurnStrategies

from edgeturn import Engine, Respond
from edgeturn.audio import RATE
from edgeturn.integrations.pipecat import MOST_WAITING_FRAMES, NO_TURN_S, EdgeturnAnalyzer
from tests.scenarios.stage import models, scene, seconds

FRAME_S = 0.02
LAG_S = (MOST_WAITING_FRAMES + 3) * FRAME_S  # as the audio here comes faster than real time


def frames_of(audio, rate=RATE):
    data, size = soxr.resample(audio, RATE, rate).tobytes(), 2 * round(FRAME_S * rate)
    return [data[at : at + size] for at in range(0, len(data), size)]


class Clocked(EdgeturnAnalyzer):
    heard_s = 0.0

    def append_audio(self, buffer, is_speech):
        self.heard_s += FRAME_S
        return super().append_audio(buffer, is_speech)


def turn_ends_s(audio, rate=RATE, **arguments):
    analyzer, ends_s = Clocked(models=models(), **arguments), []
    stop = TurnAnalyzerUserTurnStopStrategy(turn_analyzer=analyzer, wait_for_transcript=False)
    start = VADUserTurnStartStrategy(enable_interruptions=False)
    turns = UserTurnProcessor(
        user_turn_strategies=UserTurnStrategies([start], [stop]), user_turn_stop_timeout=600
    )
    stop.add_event_handler("on_user_turn_stopped", lambda *_: ends_s.append(analyzer.heard_s))
    vad = VADProcessor(vad_analyzer=SileroVADAnalyzer(), audio_idle_timeout=600)
    asyncio.run(
        run_test(
            Pipeline([vad, turns]),
            frames_to_send=[InputAudioRawFrame(each, rate, 1) for each in frames_of(audio, rate)],
            pipeline_params=PipelineParams(audio_in_sample_rate=rate),
            start_timeout=60,
        )
    )
    return ends_s


@pytest.mark.parametrize("rate", [16_000, 8000])  # all that its VAD takes
def test_pipecat_ends_each_turn_when_the_engine_responds_and_not_in_mid_phrase(rate):
    audio = scene(0.5, "turn on the", 1.2, "kitchen light.", 4, "what time is it?", 3)
    events = Engine(models=models()).feed(
        soxr.resample(soxr.resample(audio, RATE, rate), rate, RATE)
    )
    first_s, second_s = (event.t for event in events if isinstance(event, Respond))
    assert turn_ends_s(audio, rate) == pytest.approx(
        [first_s + LAG_S / 2, second_s + LAG_S / 2], abs=LAG_S
    )


def test_a_pause_that_was_cut_off_is_still_learned():
    profiles = {}
    audio = scene(0.5, "turn off the lights.", 0.8, "in the hallway.", 4)
    assert turn_ends_s(audio, profiles=profiles, user="ada")[-1] > seconds(audio) - 4
    assert profiles["ada"].log_pause_s.count == 1


def completions(analyzer, audio, speech_until_s):
    states = (
        analyzer.append_audio(frame, is_speech=at * FRAME_S < speech_until_s)
        for at, frame in enumerate(frames_of(audio))
    )
    return [at * FRAME_S for at, state in enumerate(states) if state is EndOfTurnState.COMPLETE]


@pytest.fixture
def analyzer():
    made = EdgeturnAnalyzer(models=models())
    made.set_sample_rate(RATE)
    return made


def test_a_turn_that_only_pipecat_heard_ends_too(analyzer):
    assert completions(analyzer, scene(4), 1) == pytest.approx([1 + NO_TURN_S], abs=0.05)


def test_a_turn_never_ends_while_pipecat_hears_speech(analyzer):
    assert completions(analyzer, scene(0.5, "stop.", 4), 3) == pytest.approx([3], abs=0.05)


def test_a_turn_that_was_ended_from_outside_is_not_ended_again(analyzer):
    assert completions(analyzer, scene(0.5, "turn on the"), 9) == []
    analyzer.clear()
    assert completions(analyzer, scene(5), 0) == []
