"""`edgeturn models`: lists, fetches and installs recognizer models."""

import argparse
from pathlib import Path

from edgeturn.recognizers import store
from edgeturn.recognizers.install import install

_SUGGESTED = {
    store.MOONSHINE: "English, and the best turn decisions",
    store.DEFAULT_VOSK_MODEL: f"English; other languages are at {store.VOSK_SITE}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="list", models_dir=None)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="show the installed models (the default)")
    fetch = actions.add_parser("fetch", help="download a model, or install it from a local copy")
    fetch.add_argument("name", metavar="moonshine|VOSK_MODEL")
    fetch.add_argument(
        "--from", dest="source", type=Path, metavar="ZIP_OR_FOLDER", help="install it offline"
    )
    for each in (parser, listing, fetch):
        each.add_argument(
            "--models-dir",
            type=Path,
            default=argparse.SUPPRESS,
            metavar="FOLDER",
            help="default: $EDGETURN_MODELS, or ~/.local/share/edgeturn/models",
        )


def main(args: argparse.Namespace) -> None:
    if args.action == "fetch":
        _fetch(args.name, args.models_dir or store.default_models_dir(), args.source)
    else:
        _list(args.models_dir)


def _fetch(name: str, models_dir: Path, source: Path | None) -> None:
    state = "installed" if install(name, models_dir, source) else "already installed"
    print(f"{name} is {state} in {models_dir}")


def _list(models_dir: Path | None) -> None:
    installed = store.installed_models(models_dir)
    rows = {name: f"{_size_mb(folder)} MB in {folder}" for name, folder in installed.items()}
    for name, summary in _SUGGESTED.items():
        rows.setdefault(name, f"not installed ({summary})")
    for name, row in rows.items():
        print(f"{name:{max(map(len, rows))}}  {row}")
    if not installed:
        print(f"\nTo install one: {store.fetch_command(store.MOONSHINE, models_dir)}")


def _size_mb(folder: Path) -> int:
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)
