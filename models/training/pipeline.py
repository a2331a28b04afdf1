"""The stages of training, in order. A run that was stopped goes on from their checkpoints."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from edgeturn.decision.bundle import write_manifest
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.recordings import Recording, load_manifest, load_recordings
from edgeturn.hearing.chain import Networks
from edgeturn.inference import open_session, shipped
from edgeturn.recognizers import confidence
from edgeturn.recognizers.trigrams import TRIGRAMS
from edgeturn.sentences import weighing
from models.training import decision, gate, suppressor, talk, talk_scenes, voiceprints, word_model
from models.training.assembly import assemble, report_left_out
from models.training.checkpoints import OWN_FOLDER, Result, Stage
from models.training.commands import HOME, NEAR_MISSES
from models.training.confidence import fit_confidence
from models.training.known_sentences import fit_sentences
from models.training.noises import NoiseFiles
from models.training.pauses import Pause, collect, collect_noise
from models.training.recipe import Recipe, hashed, is_held_out
from models.training.synthesis import synthesise
from models.training.table import tabulate
from models.training.trigrams import count_trigrams
from models.training.whitening import fit_whitening
from models.training.workers import in_parallel

_SYNTHETIC_USERS = 1500  # turns, where real voices matter more than words
_GATE_COMMAND_REPEATS = 3  # a missed word is a missed turn
_MORE_TAKES = 2  # of all recordings but the main turns
_SHIPPED_VOICES = 4073  # the clips of Common Voice in which the gate finds speech


class Pipeline:
    """`more` are further folders of recorded turns."""

    def __init__(
        self, data: Path, noises: NoiseFiles, more: list[Path], work: Path, recipe: Recipe
    ) -> None:
        self._work, self._recipe, self._noises = work, recipe, noises
        if not any((data / "voices").glob("*")):  # said now, and not after an hour of training
            raise EdgeturnError(
                f"there are no clips in {data / 'voices'}. The networks that tell voices apart"
                " also learn from Common Voice 1's cv-valid-dev; see models/README.md"
            )
        turns = load_manifest(data / "turns/train.jsonl")
        commands = load_manifest(data / "commands/words-train.jsonl")
        texts, seeds = data / "text", range(recipe.synthetic_turns)
        synthesis = Stage(work, synthesise, texts, OWN_FOLDER, seeds, recipe.voices)
        synthetic = load_manifest(synthesis.result())

        heard = turns + commands * _GATE_COMMAND_REPEATS + synthetic[:_SYNTHETIC_USERS]
        scenes = Stage(work, gate.make_scenes, heard, noises, recipe.gate_scenes)
        self._gate = Stage(work, gate.train_gate, scenes, recipe.gate_steps)
        dialogues = data / "dialogues/icsi-train.jsonl.gz"
        sizes = recipe.word_requests, recipe.word_steps
        self._words = Stage(work, word_model.train_words, texts, dialogues, *sizes)
        scenes.build()
        _build_all([self._gate, self._words], "gate and words")
        self._other_files = self._independent_stages(data, turns + commands, synthetic)

        self._takes = self._played(turns, range(recipe.takes))
        self._takes += self._played(commands, range(_MORE_TAKES))
        self._takes += self._played(synthetic, range(1, 2))
        for folder in more:
            self._takes += self._played(self._recordings_in(folder), range(_MORE_TAKES))
        self._takes.append(
            self._recognising(collect_noise, recipe.noise_scenes, noises, self._gate)
        )
        self._table = Stage(work, tabulate, self._takes, self._words)

    def write_bundle(self, out: Path) -> None:
        speakers, count = self._table.result().speaker, self._recipe.folds
        folds = self._folds({f"{fold}": speakers % count == fold for fold in range(count)})
        files, policy = assemble(folds, self._pauses(), self._table.result(), self._words.result())
        out.mkdir(parents=True, exist_ok=True)
        files["gate.onnx"] = self._gate.result()
        for stage in self._their_data:  # each uses every core by itself
            stage.build()
        _build_all(list(self._other_files.values()), "echo, voices and confidence")
        files |= {name: stage.result() for name, stage in self._other_files.items()}
        files["whitening.onnx"] = self._whitening.result()
        for name, content in files.items():
            (out / name).write_bytes(content)
        write_manifest(out, policy)

    def score_left_out(self, corpora: list[str]) -> None:
        table = self._table.result()
        folds = self._folds({corpus: table.corpus == hashed(corpus) for corpus in corpora})
        report_left_out(folds, self._pauses(), table)

    def _independent_stages(
        self, data: Path, recorded: list[Recording], synthetic: list[Recording]
    ) -> dict[str, Stage[bytes]]:
        """For the files that the decision does not depend on."""
        work, recipe, noises = self._work, self._recipe, self._noises
        heard = [recording for recording in recorded if not is_held_out(recording)]
        users, played = heard + synthetic[:_SYNTHETIC_USERS], heard + synthetic
        echoes = Stage(work, suppressor.make_scenes, users, played, noises, recipe.echo_scenes)
        voices = heard + self._more_voices(data / "voices")
        clips = Stage(work, voiceprints.make_clips, voices, noises, recipe.voice_clips)
        prints = Stage(work, voiceprints.train_voiceprints, clips, recipe.voiceprint_steps)
        talks = Stage(work, talk_scenes.make_scenes, voices, noises, self._gate, recipe.talk_scenes)
        self._their_data: list[Stage[Any]] = [echoes, clips, talks]
        self._whitening = Stage(work, fit_whitening, voices, prints)
        templates = HOME, data / "commands/orders.yaml", NEAR_MISSES
        commands = templates, recipe.voices, noises, recipe.known_commands
        return {
            TRIGRAMS: Stage(work, count_trigrams, data / "text", recipe.trigram_requests),
            "suppressor.onnx": Stage(
                work, suppressor.train_suppressor, echoes, recipe.suppressor_steps
            ),
            "voiceprints.onnx": prints,
            "talk.onnx": Stage(work, talk.train_talk, talks, recipe.talk_steps),
            confidence.COEFFICIENTS: self._recognising(
                fit_confidence, recorded + synthetic, noises
            ),
            weighing.COEFFICIENTS: self._recognising(fit_sentences, recorded, *commands),
        }

    def _recordings_in(self, folder: Path) -> list[Recording]:
        return load_recordings(folder, Networks(open_session(self._gate.result())))

    def _more_voices(self, folder: Path) -> list[Recording]:
        """Each clip is a speaker. Its name alone says whether it is held out."""
        clips = [replace(x, speaker=f"cv/{x.audio.name}") for x in self._recordings_in(folder)]
        if len(clips) != _SHIPPED_VOICES:
            print(f"{folder} has {len(clips)} clips; the shipped networks had {_SHIPPED_VOICES}")
        return [each for each in clips if not is_held_out(each)]

    def _played(self, turns: list[Recording], takes: range) -> list[Stage[list[Pause]]]:
        return [self._recognising(collect, turns, take, self._noises, self._gate) for take in takes]

    def _recognising(self, make: Callable[..., Result], *inputs: object) -> Stage[Result]:
        """A stage that runs Moonshine, with the trigrams that ship."""
        files = [*sorted(shipped(".").glob("moonshine*.onnx")), shipped(TRIGRAMS)]
        return Stage(self._work, make, *inputs, also_reads=files)

    def _pauses(self) -> list[Pause]:
        return [pause for take in self._takes for pause in take.result()]

    def _folds(self, held_out: dict[str, torch.Tensor]) -> list[decision.Fold]:
        steps = self._recipe.state_steps, self._recipe.voice_steps
        members = [
            Stage(
                self._work,
                decision.train_member,
                self._table,
                (~rows).tolist(),
                hashed(name),
                *steps,
            )
            for name, rows in held_out.items()
        ]
        _build_all(members, "members")
        return list(zip(map(Stage.result, members), held_out.values(), strict=True))


def _build_all(stages: list[Stage[Any]], title: str) -> None:
    in_parallel(Stage.build, [(stage,) for stage in stages], title)
