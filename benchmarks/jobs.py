"""A piece of work, and running it through the library, the command or Python."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from blobs import Array
from timing import HERE, Cost, Side, Worker, alternate, process, run

T = TypeVar("T")
MOST_ROUNDS = 7


@dataclass
class Job:
    call: str
    inputs: Sequence[Path | Array] = ()
    model: Path | None = None
    kind: str | None = None
    points: int | None = None
    appearance: str | None = None
    spacing: tuple[float, ...] | None = None  # of arrays, in their order
    count: int = 0  # of samples
    ending: str = ""  # of the output, if that is a file
    only_command: bool = False  # for work that is too slow to time thrice


@dataclass
class Bench:
    """The programs to time, and what there is to time them on."""

    binary: Path
    library: Path
    scratch: Path
    data: Path | None
    menpofit: Path | None
    quick: bool

    def sizes(self, tiny: T, *full: T) -> Sequence[T]:
        return [tiny] if self.quick else full

    def alternate(self, *sides: Side, least: int = 3) -> list[Cost]:
        return alternate(sides, 1, 1) if self.quick else alternate(sides, least, MOST_ROUNDS)

    def real(self, *manifests: str) -> list[Path]:
        """Those of the public data sets, if they were given."""
        return [self.data / manifest for manifest in manifests] if self.data else []

    def output(self, job: Job) -> Path:
        """A model is named for how it was built, so that later jobs can use it."""
        first = job.inputs[0] if job.inputs else None
        if job.call != "build" or not isinstance(first, Path):
            return self.scratch / f"{job.call}{job.ending}"
        name = f"{first.parent.name}-{first.stem}-{job.kind}-{job.points}-{job.appearance}"
        return self.scratch / f"{name}.shapefit"

    def model(self, build: Job) -> Path:
        if not self.output(build).exists():
            run(*self.words(build))
        return self.output(build)

    def words(self, job: Job) -> list[object]:
        """The job as a command line."""
        options = {
            "--model": job.kind,
            "--points": job.points,
            "--appearance": job.appearance,
            "--count": job.count,
            "--by": job.call == "stats" and "group",
        }
        words = [self.binary, job.call, "--quiet", *filter(None, [job.model]), *job.inputs]
        outputs: dict[str, list[object]] = {"measure": [], "info": [], "convert": [self.output(job)]}
        return [
            *words,
            *outputs.get(job.call, ["-o", self.output(job)]),
            *(word for option in options.items() if option[1] for word in option),
        ]

    def described(self, job: Job, answer: Path | None = None) -> str:
        """The job as JSON, with its arrays put in files."""

        def store(at: int, value: Path | Array) -> dict[str, object]:
            if isinstance(value, Path):
                return {"file": value, "dtype": None, "shape": []}
            value.tofile(file := self.scratch / f"array{at}")
            return {"file": file, "dtype": value.dtype.name, "shape": value.shape}

        changed = {
            "inputs": [store(*given) for given in enumerate(job.inputs)],
            "spacing": job.spacing and job.spacing[::-1],
            "output": self.output(job),
            "answer": answer,
        }
        return json.dumps(vars(job) | changed, default=str)

    def cost(self, job: Job, interface: str, least: int = 1) -> Cost:
        """Through the `library`, the `command` or `Python`, in a process of its own."""
        if interface == "command":
            return self.alternate(process(*self.words(job)), least=least)[0]
        program = [self.library] if interface == "library" else [sys.executable, HERE / "python_call.py"]
        with Worker(*program, self.described(job)) as worker:
            [cost] = self.alternate(worker, least=least)
        return cost._replace(peak=worker.peak)

    def race(self, job: Job, *peers: Side, dtype: type = np.float64) -> tuple[Array, list[Cost]]:
        """The library's answer, and the costs of the library and of each peer."""
        answer = self.scratch / "answer"
        with Worker(self.library, self.described(job, answer)) as worker:
            costs = self.alternate(worker, *peers)
        return np.fromfile(answer, dtype), costs
