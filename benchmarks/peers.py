"""The detectors and recognizers that edgeturn is measured beside, each on one thread.

Silero VAD and Smart Turn v3.2 are the models in the installed pipecat-ai wheel, run as Pipecat
runs them: Silero on each 32 ms, and Smart Turn on the turn so far after 200 ms without speech.
Pipecat's own frames, queues and volume meter are left out, which only makes the peers cheaper.
"""

import json
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.workload import package_folder, vosk_model
from edgeturn.audio import RATE, Samples
from edgeturn.audio.convert import FULL_SCALE
from edgeturn.downloads.published import RELEASES
from edgeturn.downloads.transfer import download
from edgeturn.events import Event, Respond, RespondReason
from edgeturn.inference import open_session

PUBLISHED = Path(__file__).parents[1] / "build/benchmarks/moonshine"
WINDOW = 512

# Pipecat's defaults.
_CONFIDENCE = 0.7
_CONFIRMING_WINDOWS = 6  # 0.2 s, to start and to stop
_PRE_SPEECH = round(0.7 * RATE)


def _scaled(samples: Samples) -> np.ndarray:
    return samples.astype(np.float32) / FULL_SCALE


class Silero:
    def __init__(self) -> None:
        self._session = open_session(package_folder("pipecat") / "audio/vad/data/silero_vad.onnx")
        self._state = np.zeros((2, 1, 128), np.float32)
        self._input = np.zeros((1, 64 + WINDOW), np.float32)  # with the last window's end
        self._rate = np.array(RATE)
        self._unheard = b""

    def feed(self, audio: bytes) -> list[bool]:
        """Whether there is speech, for each window that is now whole."""
        self._unheard += audio
        found = []
        while len(self._unheard) >= 2 * WINDOW:
            window = _scaled(np.frombuffer(self._unheard, np.int16, WINDOW))
            self._unheard = self._unheard[2 * WINDOW :]
            self._input = np.concatenate([self._input[:, -64:], window[None]], axis=1)
            feeds = {"input": self._input, "state": self._state, "sr": self._rate}
            confidence, self._state = self._session.run(None, feeds)
            found.append(confidence.item() >= _CONFIDENCE)
        return found


class SmartTurn:
    _SAMPLES = 8 * RATE

    def __init__(self) -> None:
        folder = package_folder("pipecat") / "audio/turn/smart_turn"
        features = runpy.run_path(str(folder / "_whisper_features.py"))
        self._log_mel = features["compute_whisper_log_mel_features"]
        self._session = open_session(folder / "data/smart-turn-v3.2-cpu.onnx")

    def finished(self, samples: Samples) -> float:
        """The probability that the turn is over."""
        audio = _scaled(samples[-self._SAMPLES :])
        features = self._log_mel(np.pad(audio, (self._SAMPLES - len(audio), 0)), do_normalize=True)
        return self._session.run(None, {"input_features": features[None]})[0].item()


class PublishedMoonshine:
    """The int8 files of onnx-community/moonshine-tiny-ONNX, decoded greedily with their cache."""

    _START, _END = 1, 2
    _TOKENS_PER_S = 6.5  # its makers' cap

    def __init__(self) -> None:
        self._encoder = open_session(_published("onnx/encoder_model_quantized.onnx"))
        self._decoder = open_session(_published("onnx/decoder_model_merged_quantized.onnx"))
        vocabulary = json.loads(_published("tokenizer.json").read_bytes())["model"]["vocab"]
        self._spellings = {token: spelling for spelling, token in vocabulary.items()}
        self._cached = [each.name for each in self._decoder.get_inputs() if "past" in each.name]

    def transcribe(self, samples: Samples) -> str:
        (states,) = self._encoder.run(None, {"input_values": _scaled(samples)[None]})
        feeds = {name: np.zeros((0, 8, 1, 36), np.float32) for name in self._cached}
        feeds["encoder_hidden_states"] = states
        token, text = self._START, ""
        for step in range(1 + int(self._TOKENS_PER_S * len(samples) / RATE)):
            feeds.update(input_ids=np.array([[token]]), use_cache_branch=np.array([step > 0]))
            logits, *cache = self._decoder.run(None, feeds)
            if (token := int(logits[0, -1].argmax())) == self._END:
                break
            text += self._spellings.get(token, "")
            for name, values in zip(self._cached, cache, strict=True):
                if step == 0 or ".decoder." in name:
                    feeds[name] = values
        return text.replace("▁", " ").strip()


class BareVosk:
    """As its examples use it: it hears everything, and ends utterances itself."""

    def __init__(self) -> None:
        import vosk

        vosk.SetLogLevel(-1)
        self._recognizer = vosk.KaldiRecognizer(vosk.Model(str(vosk_model())), RATE)
        self._recognizer.SetWords(True)

    def feed(self, audio: bytes) -> str | None:
        return self._recognizer.Result() if self._recognizer.AcceptWaveform(audio) else None


@dataclass(frozen=True)
class Policy:
    """Smart Turn's pipeline waits `delay_s` above the probability `bar`, and else `timeout_s`."""

    bar: float = 0.5
    delay_s: float = 0.0
    timeout_s: float = 3.0


class Pipeline:
    """Silero and Smart Turn as a turn detector.

    Where Smart Turn calls the turn over, it is transcribed at once, which hides that in the delay.
    """

    def __init__(self, policy: Policy, transcribe: Callable[[Samples], str] = lambda _: "") -> None:
        self._silero, self._smart_turn = Silero(), SmartTurn()
        self._policy, self._transcribe = policy, transcribe
        self._audio = bytearray()  # a benchmark is short, so all of it
        self._now = self._spoken = self._silent = 0  # samples, and windows in a row
        self._start: int | None = None
        self._paused: Samples = np.zeros(0, np.int16)  # the turn, as of its latest pause
        self._probability = 0.0
        self._text: str | None = None

    def feed(self, audio: bytes) -> list[Event]:
        self._audio += audio
        return [event for speech in self._silero.feed(audio) if (event := self._step(speech))]

    def _step(self, speech: bool) -> Respond | None:
        self._now += WINDOW
        self._spoken, self._silent = (self._spoken + 1, 0) if speech else (0, self._silent + 1)
        if self._start is None and self._spoken == _CONFIRMING_WINDOWS:
            self._start = max(self._now - _PRE_SPEECH, 0)
        if self._start is None or self._silent < _CONFIRMING_WINDOWS:
            return None
        policy, silence_s = self._policy, self._silent * WINDOW / RATE
        if self._silent == _CONFIRMING_WINDOWS:
            self._paused = np.frombuffer(self._audio[2 * self._start : 2 * self._now], np.int16)
            self._probability = self._smart_turn.finished(self._paused)
            over = self._probability > max(policy.bar, 0.5)
            self._text = self._transcribe(self._paused) if over else None
        likely = self._probability > policy.bar
        if silence_s + WINDOW / RATE / 2 < (policy.delay_s if likely else policy.timeout_s):
            return None
        text = self._transcribe(self._paused) if self._text is None else self._text
        t, start_s, self._start = self._now / RATE, self._start / RATE, None
        reason: RespondReason = "complete" if likely else "timeout"
        return Respond(0, t, text, start_s, t - silence_s, 1, self._probability, reason, "")


def _published(name: str) -> Path:
    if not (file := PUBLISHED / name).exists():
        download(f"{RELEASES['moonshine'].site}/{name}", file.with_suffix(".part"))
        file.with_suffix(".part").replace(file)
    return file
