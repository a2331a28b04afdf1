"""`edgeturn models`: lists, fetches and installs recognizer models."""

import argparse
from pathlib import Path

from edgeturn.cli.options import add_action, add_options, config_from
from edgeturn.downloads.install import install
from edgeturn.recognizers import store
from edgeturn.recognizers.registry import RECOGNIZERS, VOSK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "models-dir")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    add_action(actions, "list", "show the installed models (the default)", "models-dir")
    fetch = add_action(actions, "fetch", "download a model, or install a local copy", "models-dir")
    fetch.add_argument("model", metavar="|".join([*store.MOONSHINE_MODELS, "VOSK_MODEL"]))
    fetch.add_argument(
        "--from", dest="source", type=Path, metavar="ZIP_OR_FOLDER", help="install it offline"
    )
    parser.set_defaults(source=None)


def main(args: argparse.Namespace) -> None:
    models_dir = config_from(args).recognizer.models_dir
    if args.action == "fetch":
        _fetch(args.model, models_dir or store.default_models_dir(), args.source)
    else:
        _list(models_dir)


def _fetch(name: str, models_dir: Path, source: Path | None) -> None:
    state = "installed" if install(name, models_dir, source) else "already installed"
    print(f"{name} is {state} in {models_dir}")


def _list(models_dir: Path | None) -> None:
    installed = store.installed_models(models_dir)
    rows = {name: f"{_size_mb(folder)} MB in {folder}" for name, folder in installed.items()}
    for each in RECOGNIZERS.values():
        if each.model:
            rows.setdefault(each.model, f"not installed ({each.summary})")
    for name, row in rows.items():
        print(f"{name:{max(map(len, rows))}}  {row}")
    print(f"\nVosk is for {VOSK.summary}")
    if not installed:
        print(f"For English, run: {store.fetch_command(store.MOONSHINE, models_dir)}")


def _size_mb(folder: Path) -> int:
    return round(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6)
