"""Every feature through each interface. Each public function's docstring is its table's title and method."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import blobs
import files
from blobs import Blob
from files import label
from jobs import Bench, Job
from report import Row, costs

# Seeds that no training case has.
UNSEEN = (10_000, 10_001)
KINDS = ["pdm", "ddm", "hybrid"]

Feature = tuple[str, str, Job]  # its name, its input in words, and the work


def small_features(bench: Bench) -> Iterator[Row]:
    """Every feature, on small inputs.

    On all threads, each in a process of its own. The command's times are those of its whole process, with
    loading the model and writing its files and previews. Those of the library and of Python are of the call
    alone, which reads the same files but writes only for `compare`, `stats` and `convert`. The peak memory is
    the process's, with its inputs and for Python the interpreter; below about 10 MB it is the launcher's.
    """
    return _rows(bench, _plane(bench))


def large_features(bench: Bench) -> Iterator[Row]:
    """Every feature, on large inputs.

    Measured as the small ones are. Learning from volumes takes so long that only the command is timed.
    """
    return _rows(bench, _space(bench))


def _plane(bench: Bench) -> Iterator[Feature]:
    folder, cases = bench.scratch, 6 if bench.quick else 20
    outlines, about = files.outlines(folder, cases, 64), f"{cases} outlines of 64 points"
    for kind in KINDS:
        yield f"build {kind}", about, Job("build", [outlines], kind=kind)
    yield "compare", about, Job("compare", [outlines])
    model = bench.model(Job("build", [outlines], kind="ddm"))
    yield "stats", about, Job("stats", [outlines], model)
    yield "sample", "10 outlines", Job("sample", model=model, count=10)

    pair, arrays = (
        [files.outline(folder, seed, 64) for seed in UNSEEN],
        [Blob(s, 2).points(64) for s in UNSEEN],
    )
    yield "project", "an outline", Job("project", pair[:1], model)
    yield "project", "the same as an array", Job("project", arrays[:1], model)
    yield "measure", "two outlines", Job("measure", pair)
    yield "measure", "the same as arrays", Job("measure", arrays)
    yield (
        "complete",
        "three quarters of one",
        Job("complete", [files.outline(folder, UNSEEN[0], 64, 0.75)], model),
    )
    yield from _imaging(bench, cases, (64, 64), (64, 64))
    yield from _inspecting(bench, (64, 64, 64))


def _space(bench: Bench) -> Iterator[Feature]:
    folder = bench.scratch
    cases, few, points, small, large = (6, 6, 200, 24, 32) if bench.quick else (100, 20, 20_000, 64, 512)
    masks, about = files.masks(folder, cases, (small,) * 3), f"{cases} masks of {small}³"
    detail = 100 if bench.quick else None
    for kind in KINDS:
        yield f"build {kind}", about, Job("build", [masks], kind=kind, points=detail)
    meshes = Job("build", [files.meshes(folder, few, points)], kind="pdm")
    yield "build pdm", f"{few} meshes of {points:,} points", meshes
    if not bench.quick:
        yield "compare", f"10 masks of {small}³", Job("compare", [files.masks(folder, 10, (small,) * 3)])
    model = bench.model(Job("build", [masks], kind="ddm", points=detail))
    yield "stats", about, Job("stats", [masks], model)
    yield (
        "sample",
        f"{cases} meshes of {points:,} points",
        Job("sample", model=bench.model(meshes), count=cases),
    )

    shape = (large,) * 3
    pair, arrays = [files.mask(folder, s, shape) for s in UNSEEN], [blobs.mask(s, shape) for s in UNSEEN]
    yield "project", f"a mask of {label(shape)}", Job("project", pair[:1], model)
    yield "project", "the same as an array", Job("project", arrays[:1], model, spacing=blobs.spacing(shape))
    yield "measure", "two such masks", Job("measure", pair)
    yield "measure", "the same as arrays", Job("measure", arrays, spacing=blobs.spacing(shape))
    partial = files.mesh(folder, UNSEEN[0], points, 0.75)
    yield "complete", f"three quarters of a mesh of {points:,} points", Job("complete", [partial], model)
    yield from _imaging(bench, few, (small,) * 3, shape)
    yield from _inspecting(bench, shape)


def _imaging(bench: Bench, cases: int, taught: files.Shape, sought: files.Shape) -> Iterator[Feature]:
    scans, scan = files.scans(bench.scratch, cases, taught), files.scan(bench.scratch, UNSEEN[0], sought)
    array = blobs.scan(UNSEEN[0], sought)
    # Even tiny volumes take long to learn from.
    for appearance in ["profile"] if bench.quick and len(taught) == 3 else ["profile", "learned"]:
        build = Job("build", [scans], kind="ddm", appearance=appearance)
        build.only_command = appearance == "learned" and (bench.quick or len(taught) == 3)
        yield f"build, {appearance}", f"{cases} images of {label(taught)}", build
        name, model = f"segment, {appearance}", bench.model(build)
        yield name, f"an image of {label(sought)}", Job("segment", [scan], model)
        if appearance == "profile":
            yield name, "the same as an array", Job("segment", [array], model, spacing=blobs.spacing(sought))


def _inspecting(bench: Bench, shape: files.Shape) -> Iterator[Feature]:
    mask, scan = files.mask(bench.scratch, UNSEEN[0], shape), files.scan(bench.scratch, UNSEEN[0], shape)
    yield "convert", f"a mask of {label(shape)} to PLY", Job("convert", [mask], ending=".ply")
    yield "info", f"an image of {label(shape)}", Job("info", [scan])


def _rows(bench: Bench, features: Iterable[Feature]) -> Iterator[Row]:
    for name, about, job in features:
        interfaces = {
            "library": not job.only_command,
            "command": all(isinstance(one, Path) for one in job.inputs),
            "Python": not job.only_command and job.call not in ["stats", "convert", "info"],
        }
        row: Row = {"feature": name, "input": about}
        for interface, is_timed in interfaces.items():
            row |= costs(interface, bench.cost(job, interface) if is_timed else None)
        yield row
