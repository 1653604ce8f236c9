"""Timing on request, so that two sides can take turns. cli/benches/calls/serving.rs is the same for Rust."""

import sys
import time
from collections.abc import Callable


def timed(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The CPU and wall seconds of one call."""
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.process_time() - cpu) / repeats, (time.perf_counter() - wall) / repeats


def serve(work: Callable[[], object]) -> None:
    """For each count on standard input, does `work` so often, and prints the seconds of one call."""
    for line in sys.stdin:
        print(*timed(work, int(line)), flush=True)
