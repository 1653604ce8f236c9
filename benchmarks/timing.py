"""Times calls, workers and commands, taking turns."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple, Self

from serving import timed

HERE = Path(__file__).parent
# A quick call is repeated until a round has taken so many seconds.
ROUND = 0.05
# Rounds go on until they have taken so many seconds.
PATIENCE = 1.0


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak: float = 0  # in bytes, where the work is a whole process

    def each(self, count: int) -> "Cost":
        return Cost(self.cpu / count, self.wall / count)


# Does its work so many times, and gives the cost of one.
Side = Callable[[int], Cost]


def launching(command: tuple[object, ...]) -> list[str]:
    return [sys.executable, "-SI", str(HERE / "launch.py"), *map(str, command)]


def run(*command: object) -> tuple[str, Cost]:
    """A command's output, and the cost of its process."""
    done = subprocess.run(launching(command), check=True, stdout=subprocess.PIPE, text=True)
    *output, cost = done.stdout.splitlines()
    return "\n".join(output), Cost(*map(float, cost.split()))


def repeating(once: Callable[[], Cost]) -> Side:
    """The side of work that times itself."""
    return lambda repeats: Cost(*map(mean, zip(*(once() for _ in range(repeats)))))


def process(*command: object) -> Side:
    return repeating(lambda: run(*command)[1])


def calling(work: Callable[[], object]) -> Side:
    return lambda repeats: Cost(*timed(work, repeats))


class Worker:
    """The side of a process that times its work on request. Its `peak` is known once it has ended."""

    def __init__(self, *command: object) -> None:
        self.child = subprocess.Popen(
            launching(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, repeats: int) -> Cost:
        assert self.child.stdin and self.child.stdout
        print(repeats, file=self.child.stdin, flush=True)
        seconds = self.child.stdout.readline().split()
        # Three numbers are the launcher's last word.
        if len(seconds) != 2:
            raise RuntimeError(f"a worker failed: {self.child.args!r}")
        return Cost(*map(float, seconds))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        cost = self.child.communicate()[0]
        if failure is None:
            if self.child.returncode:
                raise subprocess.CalledProcessError(self.child.returncode, self.child.args)
            self.peak = float(cost.split()[-1])


def alternate(sides: Sequence[Side], least: int, most: int) -> list[Cost]:
    """The median cost of each side, over `least` to `most` rounds."""
    rounds = [[side(1) for side in sides]]
    repeats = [max(1, round(ROUND / cost.wall)) for cost in rounds[0]]
    seconds = sum(count * cost.wall for count, cost in zip(repeats, rounds[0]))
    count = max(least, min(most, int(PATIENCE / seconds)))
    rounds += [[side(times) for side, times in zip(sides, repeats)] for _ in range(count - 1)]
    return [Cost(*map(median, zip(*costs))) for costs in zip(*rounds)]


@contextmanager
def one_core() -> Iterator[None]:
    """Holds this process and its children to one core, by which thread pools without a setting go."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
