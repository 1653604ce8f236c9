"""How time and memory grow. Each public function's docstring is its table's title and method."""

import os
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import blobs
import files
from features import KINDS, UNSEEN
from jobs import Bench, Job
from report import Row, verdict
from timing import process

LIMIT = 12


def growth(bench: Bench) -> Iterator[Row]:
    """Growth.

    Ten times the cases, points or voxels may cost twelve times the CPU time. It is the library's call, on all
    threads, so that starting a process does not flatter the ratio. Both sizes have at least three rounds, since a
    process's first is slower. The peak memory is that of the larger size, with its inputs.
    """
    for work, sizes, job in [*_cases(bench), *_points(bench), *_voxels(bench)]:
        small, large = (bench.cost(job(size), "library", least=3) for size in sizes)
        yield {
            "work": work,
            "from": f"{sizes[0]:,}",
            "to": f"{sizes[1]:,}",
            "from, CPU ms": 1e3 * small.cpu,
            "to, CPU ms": 1e3 * large.cpu,
            "peak MB": large.peak / 1e6,
            "ratio": large.cpu / small.cpu,
            "limit": LIMIT,
            "result": verdict(large.cpu <= LIMIT * small.cpu),
        }


Step = tuple[str, tuple[int, int], Callable[[int], Job]]  # the work in words, two sizes, and the work of one


def _cases(bench: Bench) -> Iterator[Step]:
    side, points, landmarks = (16, 100, 30) if bench.quick else (32, 1000, 1000)

    def masks(cases: int) -> Job:
        return Job("build", [files.masks(bench.scratch, cases, (side,) * 3)], kind="ddm", points=points)

    def specimens(cases: int) -> Job:
        return Job("build", [blobs.specimens(cases, landmarks)])

    for sizes in bench.sizes((4, 40), (20, 200), (500, 5000)):
        yield f"cases: a DDM of {points:,} points from masks of {side}³", sizes, masks
        yield f"cases: a PDM from {landmarks:,} landmarks in 3D", sizes, specimens


def _points(bench: Bench) -> Iterator[Step]:
    cases = 4 if bench.quick else 20

    def builds(kind: str, write: Callable[..., Path]) -> Callable[[int], Job]:
        return lambda points: Job("build", [write(bench.scratch, cases, points)], kind=kind, points=points)

    def measure(points: int) -> Job:
        return Job("measure", [files.mesh(bench.scratch, seed, points) for seed in UNSEEN])

    sizes = (50, 500) if bench.quick else (2000, 20_000)
    for kind in KINDS:
        yield f"points: build {kind} from {cases} outlines", (64, 640), builds(kind, files.outlines)
        yield f"points: build {kind} from {cases} meshes", sizes, builds(kind, files.meshes)
    yield "points: measure two meshes", sizes, measure


def _voxels(bench: Bench) -> Iterator[Step]:
    folder, taught = bench.scratch, (24 if bench.quick else 64,) * 3

    def model() -> Path:
        return bench.model(Job("build", [files.scans(folder, 6, taught)], kind="ddm", appearance="profile"))

    def build(side: int) -> Job:
        return Job("build", [files.masks(folder, 4, (side,) * 3)], kind="ddm", points=1000)

    def measure(side: int) -> Job:
        return Job("measure", [files.mask(folder, seed, (side,) * 3) for seed in UNSEEN])

    def project(side: int) -> Job:
        return Job("project", [files.mask(folder, UNSEEN[0], (side,) * 3)], model())

    def segment(side: int) -> Job:
        return Job("segment", [files.scan(folder, UNSEEN[0], (side,) * 3)], model())

    for sizes in bench.sizes((20, 43), (64, 138), (238, 512)):
        yield "voxels a side: a DDM of 1,000 points from 4 masks", sizes, build
        yield "voxels a side: measure two masks", sizes, measure
        yield "voxels a side: project a mask", sizes, project
        yield "voxels a side: segment with profiles", sizes, segment


def memory(bench: Bench) -> Iterator[Row]:
    """Memory for many cases.

    The `build` command with its defaults, once, on a manifest that repeats the masks of `hippocampus` under new
    ids.
    """
    cases = 20 if bench.quick else 2000
    for manifest in bench.real("hippocampus/all.csv"):
        rows = ({"shape": mask} for mask in islice(cycle(files.column(manifest, "shape")), cases))
        cost = process(*bench.words(Job("build", [files.write_manifest(bench.scratch / "many.csv", rows)])))(
            1
        )
        yield {
            "input": f"{cases:,} masks",
            "CPU s": cost.cpu,
            "wall s": cost.wall,
            "peak MB": cost.peak / 1e6,
            "limit": 1000,
            "result": verdict(cost.peak < 1e9),
        }


def threads(bench: Bench) -> Iterator[Row]:
    """Threads.

    The wall time of the `build` command for a DDM of 1,000 points, on one thread and on all, taking turns.
    """
    count = len(os.sched_getaffinity(0))
    for manifest in bench.real("hippocampus/all.csv", "mandible/all.csv"):
        words = bench.words(Job("build", [manifest], kind="ddm", points=1000, appearance="none"))
        one, every = bench.alternate(*(process(*words, "--threads", number) for number in (1, count)))
        yield {
            "input": f"`{manifest.parent.name}`",
            "one thread, s": one.wall,
            "all threads, s": every.wall,
            "ratio": one.wall / every.wall,
        }
