"""Runs a job for each item on every core, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any, TypeVar

from tqdm import tqdm

Result = TypeVar("Result")


def in_parallel(
    job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], title: str
) -> list[Result]:
    chunk = max(1, min(50, len(arguments) // 16))
    results = _pool().map(partial(_apply, job), arguments, chunksize=chunk)
    return list(tqdm(results, desc=title, total=len(arguments), mininterval=2))


@cache
def _pool() -> ProcessPoolExecutor:
    """One for all jobs, so that workers import and load things once."""
    # Forking a process that has run torch can hang the child.
    return ProcessPoolExecutor(mp_context=get_context("spawn"))


def _apply(job: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return job(*arguments)
