"""Segments the test ventricles with shapefit and with menpofit, and prints a Markdown table.

Usage: menpofit_search.py SHAPEFIT DATA_FOLDER
Every search starts from the training mean, at mean size, 5 pixels from the true centroid in each of
four directions. menpofit needs an environment of its own: "numpy<2" "scipy<1.14" menpo menpofit.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The libraries below read this as they load.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import menpo.io
import numpy as np
import numpy.typing as npt
from matplotlib.path import Path as Polygon
from menpo.feature import gradient
from menpo.shape import PointCloud
from menpofit.clm import CLM, ActiveShapeModel, GradientDescentCLMFitter, RegularisedLandmarkMeanShift
from PIL import Image
from scipy.ndimage import center_of_mass, map_coordinates

Array = npt.NDArray[Any]
Case = tuple[Path, Array]  # the image's file, and its mask
Search = Callable[[Path, Array], tuple[Array, float]]  # from an image and a centre to a mask and seconds


def cases(manifest: Path) -> list[Case]:
    with manifest.open() as rows:
        paths = [(manifest.parent / r["image"], manifest.parent / r["shape"]) for r in csv.DictReader(rows)]
    return [(image, np.asarray(Image.open(mask)) > 0) for image, mask in paths]


def landmarks(mask: Array) -> Array:
    """Forty boundary points at equal angles, as rows and columns."""
    angles, radii = np.linspace(0, 2 * np.pi, 40, endpoint=False), np.arange(0, 100, 0.05)
    rays = np.c_[np.sin(angles), np.cos(angles)]
    centre = np.array(center_of_mass(mask))
    inside = map_coordinates(mask.astype(float), (centre + radii[:, None, None] * rays).T, order=1) > 0.5
    return np.asarray(centre + radii[inside.argmin(1), None] * rays)


def menpofit(training: list[Case], algorithm: type, patch: int) -> Search:
    images, outlines = [], [landmarks(mask) for _, mask in training]
    for (path, _), outline in zip(training, outlines):
        images.append(menpo.io.import_image(path))
        images[-1].landmarks["outline"] = PointCloud(outline)
    model = CLM(images, group="outline", holistic_features=gradient, patch_shape=(patch, patch))
    fitter = GradientDescentCLMFitter(model, gd_algorithm_cls=algorithm)
    mean = np.mean([outline - outline.mean(0) for outline in outlines], axis=0)

    def search(path: Path, centre: Array) -> tuple[Array, float]:
        image = menpo.io.import_image(path)
        start = time.process_time()
        outline = fitter.fit_from_shape(image, PointCloud(mean + centre)).final_shape.points
        seconds = time.process_time() - start
        return Polygon(outline).contains_points(image.indices()).reshape(image.shape), seconds

    return search


def ours(shapefit: str, manifest: Path, kind: str, scratch: Path) -> Search:
    model, start, out = scratch / f"{kind}.shapefit", scratch / "start.csv", scratch / "out"

    def run(*words: object) -> None:
        subprocess.run([shapefit, *map(str, words), "--threads", "1"], check=True, capture_output=True)

    run("build", manifest, "-o", model, "--model", kind, "--appearance", "profile")
    mean = np.load(model)["shape/mean"]

    def search(path: Path, centre: Array) -> tuple[Array, float]:
        np.savetxt(start, mean - mean.mean(0) + centre[::-1], delimiter=",")
        run("segment", model, path, "--start", start, "-o", out)
        with (out / "results.csv").open() as rows:
            seconds = float(next(csv.DictReader(rows))["seconds"])
        return np.asarray(Image.open(out / f"{path.stem}.png")) > 0, seconds

    return search


def report(name: str, search: Search, test: list[Case]) -> None:
    results = []
    for path, truth in test:
        for offset in [(5, 0), (-5, 0), (0, 5), (0, -5)]:
            mask, seconds = search(path, np.add(center_of_mass(truth), offset))
            results.append((2 * (mask & truth).sum() / (mask.sum() + truth.sum()), 1000 * seconds))
    dice, milliseconds = np.transpose(results)
    print(f"| {name} | {dice.mean():.3f} | {dice.min():.3f} | {milliseconds.mean():.1f} |")


def main() -> None:
    warnings.simplefilter("ignore")
    shapefit, folder = sys.argv[1], Path(sys.argv[2]) / "ventricle"
    training, test = cases(folder / "train.csv"), cases(folder / "test.csv")
    print("| search | mean Dice | worst Dice | ms a search |\n|---|---|---|---|")
    report("menpofit ASM", menpofit(training, ActiveShapeModel, 17), test)
    report("menpofit RLMS", menpofit(training, RegularisedLandmarkMeanShift, 25), test)
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ["pdm", "ddm"]:
            report(
                f"shapefit {kind.upper()}", ours(shapefit, folder / "train.csv", kind, Path(scratch)), test
            )


if __name__ == "__main__":
    main()
