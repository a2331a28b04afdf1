"""`edgeturn users`: the stored profiles and voices. It is safe beside a running service."""

import argparse
import json
import logging
import math
import os
from dataclasses import asdict
from pathlib import Path

from edgeturn.cli.options import add_action, add_options, config_from
from edgeturn.controls import parse_user
from edgeturn.errors import EdgeturnError
from edgeturn.service.choices import Choices, ChoicesFile
from edgeturn.users.folder import DamagedFileError, RecordFolder
from edgeturn.users.profile import Profile, Running
from edgeturn.users.record import FORMAT, Record, key_of
from edgeturn.users.store import ProfileStore

SYSTEM_CONFIG = Path("/etc/edgeturn/edgeturn.toml")

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "state-dir")
    parser.set_defaults(id=None)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    add_action(actions, "list", "a line for each user (the default)", "state-dir")
    for name, summary, count in (
        ("show", "all that is known about a user", None),
        ("export", "one profile or all, as JSON", "?"),
        ("forget", "erase a user's profile and voiceprint", None),
    ):
        action = add_action(actions, name, summary, "state-dir")
        action.add_argument("id", metavar="ID", nargs=count)
    enrol = add_action(actions, "enrol", "learn a user's voice", "state-dir", "device")
    enrol.add_argument("id", metavar="ID")
    enrol.add_argument(
        "files", nargs="*", default=[], metavar="FILE", help="about five turns; else the microphone"
    )


def main(args: argparse.Namespace) -> int:
    config = config_from(args)
    folder = RecordFolder(config.state_dir)
    user = None if args.id is None else parse_user(args.id, "ID")
    if user and args.action == "forget":
        _forget(folder, ChoicesFile(config.state_dir), user, config.fleet.share_profiles)
        return 0
    if user and args.action == "enrol":
        from edgeturn.cli.enrol import enrol

        enrol(config, user, args.files)
        return 0
    voices = _voices(config.state_dir)
    profiles, all_read = ({user: _read(folder, user, voices)}, True) if user else _read_all(folder)
    if not user:
        profiles = dict(sorted((dict.fromkeys(voices, Profile()) | profiles).items()))
    if args.action == "export":
        users = {user: asdict(profile) for user, profile in profiles.items()}
        print(json.dumps({"format": FORMAT, "users": users}, indent=2))
    elif user:
        for name, value in {"user": user, **_facts(profiles[user], voices.get(user))}.items():
            print(f"{name:17}{value}")
    elif profiles:
        _print_table(profiles, voices)
    elif all_read:
        print(f"No profiles {_place(folder)}")
    return 0 if all_read else 1


def _forget(folder: RecordFolder, choices: ChoicesFile, user: str, shared: bool) -> None:
    """A shared profile may exist on other devices only, and still needs its tombstone."""

    def is_theirs(each: Choices) -> bool:
        return each.user == user

    chosen = choices.has_user(is_theirs)
    try:
        record = folder.read(key_of(user))
    except DamagedFileError:
        record = Record(key_of(user))
    else:
        if not (record.profile or shared or chosen or record.key in folder.voices.stored_keys()):
            raise _unknown(folder, user)
    folder.save(record.forgotten())
    if chosen:
        choices.update({}, is_forgotten=is_theirs)
    print(f"Forgot {user}")


def _voices(state_dir: Path) -> dict[str, str]:
    """How it stands with the voice of each user who has enrolled."""
    if not (voices := dict(ProfileStore(state_dir).voices)):
        return {}
    from edgeturn.decision.bundle import Bundle

    network = Bundle.load().voiceprint_network
    return {
        user: "enrolled" if voice.network == network else "outdated; enrol again"
        for user, voice in voices.items()
    }


def _read(folder: RecordFolder, user: str, voices: dict[str, str]) -> Profile:
    if (profile := folder.read(key_of(user)).profile) or user in voices:
        return profile or Profile()
    raise _unknown(folder, user)


def _read_all(folder: RecordFolder) -> tuple[dict[str, Profile], bool]:
    """The profiles, and whether every file could be read."""
    profiles, all_read = {}, True
    for key in folder.stored_keys():
        try:
            record = folder.read(key)
        except (EdgeturnError, OSError) as error:
            log.error("%s", error)
            all_read = False
            continue
        if record.user and record.profile:
            profiles[record.user] = record.profile
    return profiles, all_read


def _print_table(profiles: dict[str, Profile], voices: dict[str, str]) -> None:
    columns = ["turns", "own pause", "switching pause", *["voice"] * bool(voices)]
    width = max(map(len, ["user", *profiles]))
    print("user".ljust(width), *columns, sep="  ")
    for user, profile in profiles.items():
        facts = _facts(profile, voices.get(user))
        print(user.ljust(width), *(facts[name].rjust(len(name)) for name in columns), sep="  ")


def _facts(profile: Profile, voice: str | None) -> dict[str, str]:
    def typical(running: Running, form: str, logarithmic: bool = False) -> str:
        value = math.exp(running.mean) if logarithmic else running.mean
        return form.format(value) if running.count else "-"

    return {
        "turns": str(profile.turns),
        "own pause": typical(profile.log_pause_s, "{:.2f} s", logarithmic=True),
        "pauses per turn": typical(profile.pauses_per_turn, "{:.1f}"),
        "switching pause": typical(profile.switching_pause_s, "{:.2f} s"),
        "pitch": typical(profile.log_f0, "{:.0f} Hz", logarithmic=True),
        "intensity": typical(profile.intensity_db, "{:.0f} dB"),
        "voice": voice or "-",
    }


def _unknown(folder: RecordFolder, user: str) -> EdgeturnError:
    return EdgeturnError(f"no profile of {user!r} {_place(folder)}")


def _place(folder: RecordFolder) -> str:
    if os.geteuid() != 0 and SYSTEM_CONFIG.exists() and not folder.path.exists():
        return f"in {folder.path}; for the service's, use sudo"
    return f"in {folder.path}"
