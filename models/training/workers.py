"""Runs a job for each item on every core, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, TypeVar

from tqdm import tqdm

Result = TypeVar("Result")


def in_parallel(
    job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], title: str
) -> list[Result]:
    # Forking a process that has run torch can hang the child.
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        chunk = max(1, min(50, len(arguments) // 16))
        results = pool.map(partial(_apply, job), arguments, chunksize=chunk)
        return list(tqdm(results, desc=title, total=len(arguments), mininterval=2))


def _apply(job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return job(*arguments)
