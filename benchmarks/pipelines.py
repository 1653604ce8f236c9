"""Building and registering beside their peers. Each docstring is its table's title and method."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from biocpd import DeformableRegistration

import files
from blobs import Array
from ddm_pipeline import isosurface
from files import column
from jobs import Bench, Job
from report import Check, Row, beside, within
from timing import HERE, Cost, calling, process, repeating, run


def ddm(bench: Bench) -> Iterator[Row]:
    """A DDM from masks.

    The whole `build` command for 1,000 points, beside `ddm_pipeline.py` on edt, VTK, Embree and SciPy. The
    peer's time leaves out its imports, and it neither searches rotations nor refines its rays. The two align
    differently and have different domains, so the check is coarse: the first mode's share of the variance.
    On the mandible's thin bone some of the peer's raw rays land far away, and the two do not agree. Its shares
    are shown, and fail nothing.
    """
    for cases, side in bench.sizes((8, 32), (20, 64), (30, 128)):
        yield ddm_row(bench, f"{cases} masks of {side}³", files.masks(bench.scratch, cases, (side,) * 3))
    for manifest in bench.real("hippocampus/all.csv", "mandible/all.csv"):
        yield ddm_row(bench, f"`{manifest.parent.name}`", manifest)


def ddm_row(bench: Bench, about: str, manifest: Path) -> Row:
    job, summary = Job("build", [manifest], kind="ddm", points=1000, appearance="none"), {}

    def peer() -> Cost:
        output, cost = run(sys.executable, HERE / "ddm_pipeline.py", manifest, job.points)
        summary.update(json.loads(output))
        return cost._replace(cpu=summary["cpu_seconds"])

    ours, theirs = bench.alternate(process(*bench.words(job)), repeating(peer))
    model = json.loads(run(bench.binary, "info", bench.output(job), "--json")[0])
    share, expected = model["variances"][0] / model["total_variance"], summary["first_mode_share"]
    text = f"{share:.3f} against {expected:.3f}"
    is_thin = manifest.parent.name == "mandible"
    check = Check(text, None) if is_thin else within(f"{text}:", abs(share - expected), 0.1)
    return beside(about, "`ddm_pipeline.py`", ours, theirs, 5, check)


def correspondence(bench: Bench) -> Iterator[Row]:
    """Correspondence, per shape.

    Both register a PDM's mean shape to the first of its training masks. biocpd has `beta=0.5`, `tolerance=1e-6`
    and `low_rank_method="pivoted_cholesky"`, and its time is the registration alone. shapefit's is the `project`
    command, with loading the model, reading, aligning and writing. The check is that shapefit ends closer to the
    masks, by both the mean and the Hausdorff distance.
    """
    for count, side, points in bench.sizes((2, 24, 200), (10, 48, 1000), (2, 96, 2000)):
        manifest = files.masks(bench.scratch, 20, (side,) * 3)
        yield correspondence_row(bench, f"masks of {side}³", manifest, count, points)
    for manifest in bench.real("hippocampus/train.csv"):
        yield correspondence_row(bench, "`hippocampus`", manifest, 10, 1000)


def correspondence_row(bench: Bench, about: str, manifest: Path, count: int, points: int) -> Row:
    masks = column(manifest, "shape")[:count]
    model = bench.model(Job("build", [manifest], kind="pdm", points=points, appearance="none"))
    template, triangles = np.load(model)["shape/mean"], np.load(model)["shape/cells"].astype(np.int32)
    # The peer's settings are for shapes of radius one.
    template = template - template.mean(0)
    radius = np.sqrt((template**2).sum(1).mean())
    targets, moved = [surface_points(mask) for mask in masks], {}

    def peer() -> None:
        for mask, target in zip(masks, targets):
            centre = target.mean(0)
            registration = DeformableRegistration(
                X=(target - centre) / radius,
                Y=template / radius,
                beta=0.5,
                tolerance=1e-6,
                low_rank_method="pivoted_cholesky",
            )
            moved[mask] = registration.register()[0] * radius + centre

    def measured(mask: Path, mesh: Path) -> list[float]:
        measures = json.loads(run(bench.binary, "measure", mask, mesh, "--json", "--quiet")[0])
        return [measures["mean_distance"], measures["hausdorff"]]

    # With all modes, a training case's projection is its registration.
    job = Job("project", masks, model)
    ours, theirs = (cost.each(count) for cost in bench.alternate(process(*bench.words(job)), calling(peer)))
    errors = [
        (
            measured(mask, bench.output(job) / f"{mask.name.split('.')[0]}.ply"),
            measured(mask, files.write_mesh(bench.scratch / "biocpd.ply", moved[mask], triangles)),
        )
        for mask in masks
    ]
    checks = [
        Check(f"{name} {own:.3f} against {other:.3f} mm", own < other)
        for name, own, other in zip(["mean", "Hausdorff"], *np.mean(errors, axis=0))
    ]
    return beside(f"{about}, {count} cases, {points:,} points", "biocpd", ours, theirs, 5, *checks)


def surface_points(mask: Path) -> Array:
    """The vertices of a mask's boundary, in the world."""
    image = sitk.ReadImage(mask)
    field = 0.5 - np.pad(sitk.GetArrayFromImage(image).T > 0, 1).astype(np.float32)
    indices = isosurface(field, np.ones(3))[0] - 1
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return np.asarray(indices @ axes.T + image.GetOrigin())
