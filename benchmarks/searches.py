"""The 2D profile search beside menpofit. The docstring of `search` is its table's title and method."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import center_of_mass

from blobs import Array
from files import column
from jobs import Bench, Job
from report import Check, Row, beside
from timing import HERE, Cost, Worker, repeating, run

Start = tuple[Path, list[float]]  # an image, and the row and column of the shape's centre


def search(bench: Bench) -> Iterator[Row]:
    """2D profile search.

    `ventricle`, `train.csv` to `test.csv`. Each search starts from the training mean, at mean size, 5 pixels
    from the true centroid in one of four directions. Times leave out files: shapefit's is the `seconds` that
    `segment` reports, which is wall time in a new process and includes making the mask. menpofit has 40
    landmarks and gradient features, and is otherwise untuned. The check is that shapefit's mean Dice is no
    lower; the worst is in brackets.
    """
    if not (bench.data and bench.menpofit):
        return
    training, test = bench.real("ventricle/train.csv", "ventricle/test.csv")
    starts, truths = [], []
    for image, truth in zip(column(test, "image"), map(read_mask, column(test, "shape"))):
        for offset in [(5, 0), (-5, 0), (0, 5), (0, -5)]:
            starts.append((image, np.add(center_of_mass(truth), offset).tolist()))
            truths.append(truth)

    def dice(masks: list[Array]) -> Array:
        return np.array([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(masks, truths, strict=True)])

    def menpofit(name: str) -> Worker:
        cases = list(zip(column(training, "image"), column(training, "shape")))
        job = {"algorithm": name, "training": cases, "starts": starts, "answer": bench.scratch / name}
        return Worker(bench.menpofit, "-Wignore", HERE / "menpofit_search.py", json.dumps(job, default=str))

    searchers = [Searcher(bench, training, kind, starts) for kind in ["pdm", "ddm"]]
    with menpofit("ASM") as asm, menpofit("RLMS") as rlms:
        costs = [cost.each(len(starts)) for cost in bench.alternate(asm, rlms, *map(repeating, searchers))]
    for name, target, theirs in zip(["ASM", "RLMS"], [20, None], costs):
        other = dice(list(np.load(bench.scratch / f"{name}.npz").values()))
        for searcher, ours in zip(searchers, costs[2:]):
            own = dice(searcher.masks)
            text = " against ".join(f"{scores.mean():.3f} ({scores.min():.3f})" for scores in (own, other))
            check = Check(f"Dice {text}", own.mean() >= other.mean())
            yield beside(f"a {searcher.kind.upper()}", f"menpofit {name}", ours, theirs, target, check)


class Searcher:
    """Runs `segment` from every start, and keeps the masks."""

    def __init__(self, bench: Bench, training: Path, kind: str, starts: list[Start]) -> None:
        self.bench, self.kind, self.starts = bench, kind, starts
        self.model = bench.model(Job("build", [training], kind=kind, appearance="profile"))
        self.masks: list[Array] = []

    def __call__(self) -> Cost:
        mean, start = np.load(self.model)["shape/mean"], self.bench.scratch / "start.csv"
        self.masks, seconds = [], 0.0
        for image, centre in self.starts:
            np.savetxt(start, mean - mean.mean(0) + centre[::-1], delimiter=",")
            job = Job("segment", [image], self.model)
            output, _ = run(*self.bench.words(job), "--start", start, "--json")
            seconds += json.loads(output)["cases"][0]["seconds"]
            self.masks.append(read_mask(self.bench.output(job) / f"{image.stem}.png"))
        return Cost(seconds, seconds)


def read_mask(path: Path) -> Array:
    return np.asarray(Image.open(path)) > 0
