"""`edgeturn replay`: the service's own engine, on files."""

import argparse
import logging
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from edgeturn.cli.options import RECOGNITION, add_options, config_from
from edgeturn.cli.plot import add_plot_option, check_plot
from edgeturn.cli.printer import print_event
from edgeturn.config import Config
from edgeturn.controls import Control, load_controls, parse_user
from edgeturn.errors import EdgeturnError
from edgeturn.events import Event
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.turns.replay import replay
from edgeturn.turns.speakers import Speakers
from edgeturn.users.profile import DEFAULT_USER, Profile
from edgeturn.users.store import ProfileStore

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="audio, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object an event")
    parser.add_argument(
        "--user", metavar="ID", help="the files are this user's turns: read and keep the profile"
    )
    parser.add_argument(
        "--identify",
        action="store_true",
        help="the files are turns at one device, in order: tell users by voice, and keep profiles",
    )
    parser.add_argument(
        "--controls", type=Path, metavar="F", help="commands as JSON lines, each with its t"
    )
    add_plot_option(parser, "draw why each decision fell, for one file")
    add_options(parser, *RECOGNITION, "reference-channel", "patience", "state-dir", "no-learning")


def main(args: argparse.Namespace) -> int:
    config = config_from(args)
    user = DEFAULT_USER if args.user is None else parse_user(args.user, "--user")
    controls = load_controls(args.controls) if args.controls else []
    check_plot(args.plot)
    if args.plot and len(args.files) > 1:
        raise EdgeturnError("--plot takes one recording at a time")
    if args.identify:
        config = replace(config, voices=replace(config.voices, identify=True))
    models = Models.load(config)
    store: AbstractContextManager[MutableMapping[str, Profile] | None]
    store = ProfileStore(config.state_dir) if args.user or args.identify else nullcontext()
    failed = False
    with store as profiles:
        speakers = Speakers(config, models, profiles) if args.identify else None
        new_engine = partial(Engine, config, models, profiles, user, speakers=speakers)
        for source in args.files:
            if len(args.files) > 1 and not args.json:
                print(source)
            try:
                if args.plot:
                    events = _plotted(Path(source), config, new_engine, controls, args.plot)
                else:
                    events = replay(source, new_engine(), controls)
                for event in events:
                    print_event({**event.to_dict(), "source": source}, args.json)
            except EdgeturnError as error:  # one bad file doesn't cost the others their turn
                log.error("%s", error)
                failed = True
    return int(failed)


def _plotted(
    source: Path,
    config: Config,
    new_engine: Callable[..., Engine],
    controls: list[tuple[float, Control]],
    picture: Path,
) -> Iterator[Event]:
    from edgeturn.evaluation.timeline import Timeline

    timeline = Timeline(source, config.reference.own_channel)
    for event in replay(source, new_engine(on_pause=timeline.add_pause), controls):
        timeline.add_event(event)
        yield event
    timeline.draw(picture)
