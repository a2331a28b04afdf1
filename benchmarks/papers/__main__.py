"""Reruns both papers' experiments, and prints the tables of docs/papers.md."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import komatani, meena
from benchmarks.papers.dialogues import load_dialogues
from benchmarks.papers.recorded import CachedRecognizer, decisions_in, pauses_by_speaker
from benchmarks.papers.speakers import speakers_in
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.recordings import load_manifest

DIALOGUES = {"Map Task": "maptask", "ICSI": "icsi"}
SPLITS = ("train", "test")


def report(data: Path, cache: Path) -> None:
    corpora, speakers = {}, {}
    for title, name in DIALOGUES.items():
        train, test = (load_dialogues(data / f"dialogues/{name}-{s}.jsonl.gz") for s in SPLITS)
        corpora[title] = meena.Corpus.of_dialogues(train, test)
        speakers[title] = speakers_in(train)
    turns = [load_manifest(data / f"turns/{split}.jsonl") for split in SPLITS]
    with CachedRecognizer(cache) as recognizer:
        recorded = meena.Corpus(*(decisions_in(split, recognizer) for split in turns))
    corpora["Recorded turns"] = recorded

    print("## Meena et al.", *meena.tables(corpora), sep="\n\n", end="\n\n")
    print("## Komatani et al.", *komatani.tables(speakers), sep="\n\n", end="\n\n")
    print(komatani.recorded_table(pauses_by_speaker(turns[0]), recorded))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds dialogues/ and turns/")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("build/papers/words.json"),
        help="where recognised words are kept between runs (default: %(default)s)",
    )
    arguments = parser.parse_args()
    try:
        with threadpool_limits(1):
            report(arguments.data, arguments.cache)
    except (EdgeturnError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
