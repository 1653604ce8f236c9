"""Times shapefit beside its peers, and prints the results as Markdown tables.

Usage: side_by_side.py SHAPEFIT DATA_FOLDER
Runs alternate, and each figure is the median of five. Keep the machine otherwise idle.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

# The libraries below read this as they load.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pymeshlab
import SimpleITK as sitk
from biocpd import DeformableRegistration

from ddm_pipeline import Array, isosurface

RUNS = 5


def run(*command: object) -> tuple[str, float, float]:
    """A command's output, CPU seconds and wall seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run(
        [str(word) for word in command], check=True, capture_output=True, text=True
    ).stdout
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def building(shapefit: Path, data: Path, scratch: Path) -> None:
    print("| data | peer, CPU s | shapefit, CPU s | ratio | one thread, s | two threads, s | ratio |")
    print("|---|---|---|---|---|---|---|")
    for name in ["hippocampus", "mandible"]:
        manifest = data / name / "all.csv"
        build = [shapefit, "build", manifest, "-o", scratch / "ddm.shapefit", "--model", "ddm"]
        build += ["--points", "1000", "--appearance", "none", "--threads"]
        rows = []
        for _ in range(RUNS):
            output = run(sys.executable, Path(__file__).with_name("ddm_pipeline.py"), manifest)[0]
            rows.append((json.loads(output)["cpu_seconds"], *run(*build, 1)[1:], run(*build, 2)[2]))
        peer, ours, one, two = (median(column) for column in zip(*rows))
        figures = [peer, ours, peer / ours, one, two, one / two]
        print(f"| {name} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |")


def surface_points(mask: Path) -> Array:
    """The vertices of a mask's boundary, in the world."""
    image = sitk.ReadImage(mask)
    field = 0.5 - np.pad(sitk.GetArrayFromImage(image).T > 0, 1).astype(np.float32)
    indices = isosurface(field, np.ones(3))[0] - 1
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return np.asarray(indices @ axes.T + image.GetOrigin())


def correspondence(shapefit: Path, data: Path, scratch: Path) -> None:
    """Both register the same 1,000-point mean shape to the first ten training hippocampi."""
    manifest, model = data / "hippocampus" / "train.csv", scratch / "pdm.shapefit"
    with manifest.open() as rows:
        masks = [manifest.parent / row["shape"] for row in csv.DictReader(rows)][:10]
    run(shapefit, "build", manifest, "-o", model, "--model", "pdm", "--points", 1000, "--appearance", "none")
    template, triangles = np.load(model)["shape/mean"], np.load(model)["shape/cells"].astype(np.int32)
    # The peer's settings are for shapes of radius one.
    template = template - template.mean(0)
    radius = np.sqrt((template**2).sum(1).mean())
    names = [mask.name.split(".")[0] + ".ply" for mask in masks]
    (scratch / "biocpd").mkdir()

    def peer() -> float:
        seconds = 0.0
        for mask, name in zip(masks, names):
            target = surface_points(mask)
            centre, start = target.mean(0), time.process_time()
            moved = DeformableRegistration(
                X=(target - centre) / radius,
                Y=template / radius,
                beta=0.5,
                tolerance=1e-6,
                low_rank_method="pivoted_cholesky",
            ).register()[0]
            seconds += time.process_time() - start
            meshes = pymeshlab.MeshSet()
            meshes.add_mesh(pymeshlab.Mesh(moved * radius + centre, triangles))
            meshes.save_current_mesh(str(scratch / "biocpd" / name))
        return seconds

    # With all modes, a training case's projection is its registration. Our time includes loading the
    # model, reading, aligning and writing; the peer's is the registration alone.
    project = [shapefit, "project", model, *masks, "-o", scratch / "shapefit", "--threads", 1]
    times = [(peer(), run(*project)[1]) for _ in range(RUNS)]
    print("\n| correspondence | CPU ms a shape | mean distance, mm | Hausdorff, mm |\n|---|---|---|---|")
    for tool, seconds in zip(["biocpd", "shapefit"], zip(*times)):
        measure = [
            (shapefit, "measure", mask, scratch / tool / name, "--json") for mask, name in zip(masks, names)
        ]
        errors = [json.loads(run(*command)[0]) for command in measure]
        distance, hausdorff = (mean(error[key] for error in errors) for key in ["mean_distance", "hausdorff"])
        print(f"| {tool} | {1000 * median(seconds) / len(masks):.1f} | {distance:.3f} | {hausdorff:.2f} |")


def main() -> None:
    shapefit, data = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        correspondence(shapefit, data, Path(scratch))
        print()
        building(shapefit, data, Path(scratch))


if __name__ == "__main__":
    main()
