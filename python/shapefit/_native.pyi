from collections.abc import Callable
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ._arrays import Voxels
from ._inputs import Source
from ._options import Building, Drawing, Floats, Reading, Run, Testing

__all__ = [
    "VERSION",
    "Input",
    "Model",
    "build",
    "command",
    "compare",
    "convert",
    "list_cases",
    "load",
    "measure",
    "measure_all",
    "transfer",
    "write",
]

VERSION: str

@final
class Input:
    @staticmethod
    def file(path: str) -> Input: ...
    @staticmethod
    def voxels(name: str, voxels: Voxels) -> Input: ...
    @staticmethod
    def lazy(name: str, load: Callable[[], Voxels]) -> Input: ...
    @staticmethod
    def channels(channels: list[tuple[str, Input]]) -> Input: ...
    @staticmethod
    def shape(name: str, points: Floats, cells: NDArray[np.uint32], labels: NDArray[np.int64]) -> Input: ...

@final
class Model:
    @staticmethod
    def from_bytes(data: bytes, run: Run) -> Model: ...
    def to_bytes(self, run: Run) -> bytes: ...
    def save(self, path: str, run: Run) -> None: ...
    def info(self) -> str: ...
    def domain(self) -> bytes: ...
    def mean(self) -> list[NDArray[Any]]: ...
    def project(
        self, shapes: Source, modes: int | None, reading: Reading, run: Run
    ) -> list[tuple[str, Any]]: ...
    def encode(self, shapes: Source, reading: Reading, run: Run) -> list[Floats]: ...
    def stats(
        self, data: Source, output: str | None, testing: Testing, drawing: Drawing, reading: Reading, run: Run
    ) -> tuple[str, str, dict[str, Any]]: ...
    def scores(self, features: Floats, modes: int | None, run: Run) -> Floats: ...
    def rebuild(
        self, encodings: list[tuple[Floats, Floats, Floats]], modes: tuple[int | None, float | None], run: Run
    ) -> Model: ...
    def instance(self, weights: Floats, run: Run) -> list[NDArray[Any]]: ...
    def sample(self, count: int, modes: int | None, seed: int, run: Run) -> list[Floats]: ...
    def complete(self, partial: Source, reading: Reading, run: Run) -> list[tuple[str, Any]]: ...
    def segment(
        self, images: Source, start: Input | None, inside_hull: bool, reading: Reading, run: Run
    ) -> list[tuple[str, Any]]: ...

def build(
    data: Source,
    kind: str,
    export: str | None,
    modes: tuple[int | None, float | None],
    building: Building,
    reading: Reading,
    run: Run,
) -> tuple[Model, str]: ...
def load(path: str, run: Run) -> Model: ...
def compare(
    sets: tuple[Source, Source | None],
    output: str | None,
    folds: str | None,
    models: list[str],
    building: Building,
    reading: Reading,
    run: Run,
) -> tuple[str, str]: ...
def measure(first: Source, second: Source, reading: Reading, run: Run) -> list[tuple[Any, Any]]: ...
def measure_all(
    results: Source, truth: Source, output: str | None, reading: Reading, run: Run
) -> tuple[str, str]: ...
def list_cases(
    paths: list[str], images: bool, table: str | None, run: Run
) -> list[tuple[Path, int | None, list[tuple[str, Path]], list[Path | None], dict[str, str]]]: ...
def transfer(
    templates: Source, targets: Source, output: str | None, reading: Reading, run: Run
) -> tuple[list[tuple[str, Any]], list[tuple[str, Floats]]]: ...
def write(input: Input, path: str, like: str | None, run: Run) -> None: ...
def convert(input: str, output: str, like: str | None, reading: Reading, run: Run) -> list[Path]: ...
def command(args: list[str]) -> int: ...
