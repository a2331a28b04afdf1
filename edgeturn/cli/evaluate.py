"""`edgeturn evaluate`: cut-offs, waits and texts on a user's own recordings."""

import argparse
from pathlib import Path

from tqdm import tqdm

from edgeturn.cli.options import RECOGNITION, add_options, config_from
from edgeturn.cli.plot import add_plot_option, check_plot
from edgeturn.evaluation.recordings import load_recordings
from edgeturn.evaluation.report import chart_limits, report, suggest
from edgeturn.evaluation.scores import silence_timer
from edgeturn.evaluation.sweep import PATIENCES, sweep
from edgeturn.evaluation.texts import score_texts
from edgeturn.turns.models import Models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="FOLDER", help="recordings of one turn each, or a manifest"
    )
    add_plot_option(parser, "draw the curve")
    add_options(parser, *RECOGNITION, "reference-channel", "patience")


def main(args: argparse.Namespace) -> None:
    config = config_from(args)
    check_plot(args.plot)
    models = Models.load(config)
    recordings = load_recordings(args.path, models.networks, config.reference.own_channel)
    current, timer = config.turns.patience, silence_timer(recordings)
    with tqdm(recordings, unit="turn", leave=False, disable=None) as progress:
        curve = sweep(progress, config, models, sorted({*PATIENCES, current}))
    print(report(curve, timer, current))
    if models.recognizer.gives_text or models.transcriber:
        with tqdm(recordings, unit="text", leave=False, disable=None) as progress:
            texts = score_texts(progress, config, models)
        if texts:
            print(f"\n{texts}")
    if args.plot:
        from edgeturn.evaluation.curve_picture import draw_curves

        score = curve[current]
        draw_curves(
            args.plot,
            f"{args.path.resolve().name}: {score.turns} turns, {score.pauses} pauses",
            {f"edgeturn ({models.recognizer.name})": curve},
            {"Silence timer": timer},
            chart_limits(curve, timer),
            marked=suggest(curve) or current,
        )
