"""Times the same calls from Python and from Rust, in CPU time, and prints a Markdown table.

Usage: python_calls.py [PROFILE]

PROFILE is the Cargo profile that the installed package was built with, by default release. The Rust side is
cli/benches/calls.rs. The two take turns, and each figure is the median of nine rounds after a first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import median
from typing import Any

# NumPy's idle threads would count as Python's time.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import shapefit

ROOT = Path(__file__).parents[1]
FROZEN = ROOT / "cli" / "tests" / "frozen"
ROUNDS = 9


def rust_side(profile: str) -> str:
    build = f"cargo build --features wheel --bench calls --profile {profile} --message-format json"
    lines = subprocess.run(build.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return next(
        str(m["executable"]) for m in map(json.loads, lines) if m.get("target", {}).get("name") == "calls"
    )


def spacing(image: Any) -> list[float] | None:
    """That of a scan 72 mm wide, in which the organ has the size that its model knows."""
    return None if isinstance(image, Path) else [72 / image.shape[-1]]


def call(name: str, model: Any, inputs: list[Any]) -> object:
    if name == "build":
        return shapefit.build(inputs, "ddm")
    if name == "measure":
        return shapefit.measure(*inputs)
    if name == "segment":
        # As a listed case, which is how the Rust side has it. A bare path is first searched for cases.
        return model.segment(shapefit.Case(image=inputs[0]), spacing=spacing(inputs[0]))
    return model.sample(100) if name == "sample" else getattr(model, name)(*inputs)


def store(file: Path, value: Any) -> dict[str, object]:
    if isinstance(value, Path):
        return {"file": str(value), "shape": []}
    value.tofile(file)
    return {"file": str(file), "dtype": value.dtype.name, "shape": value.shape}


def row(rust: str, folder: Path, name: str, about: str, file: Path | None, inputs: list[Any]) -> str:
    model = file and shapefit.load(file)
    start = time.process_time()
    call(name, model, inputs)
    repeats = max(1, round(0.15 / (time.process_time() - start)))
    stored = [store(folder / f"{at}.raw", value) for at, value in enumerate(inputs)]
    job = json.dumps(
        {
            "call": name,
            "model": file and str(file),
            "inputs": stored,
            "repeats": repeats,
            "spacing": spacing(inputs[0]) if name == "segment" else None,
        }
    )
    rounds = []
    with subprocess.Popen([rust, job], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        assert other.stdin and other.stdout
        for _ in range(1 + ROUNDS):
            print(file=other.stdin, flush=True)
            theirs, start = float(other.stdout.readline()), time.process_time()
            for _ in range(repeats):
                call(name, model, inputs)
            ours = (time.process_time() - start) / repeats
            rounds.append((theirs, ours, ours / theirs))
    theirs, ours, ratio = map(median, zip(*rounds[1:], strict=True))
    return f"| `{name}` | {about} | {1e3 * theirs:.4g} | {1e3 * ours:.4g} | {ratio:.2f} |"


def ellipsoid(radii: tuple[float, float, float], size: tuple[int, int, int]) -> Any:
    z, y, x = (
        (index - length / 2) / radius
        for index, length, radius in zip(np.indices(size, sparse=True), size, radii)
    )
    return ((z + 0.2 * x * x) ** 2 + (y + 0.1 * z * x) ** 2 + x * x < 1).astype(np.uint8)


def main() -> None:
    warnings.simplefilter("ignore", shapefit.Note)
    rust, random = rust_side(sys.argv[1] if sys.argv[1:] else "release"), np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    waves = np.cos(np.outer([2, 3, 4], angles) + [[0], [1], [2]])
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outlines = [circle * (1 + random.normal(0.15, 0.03, 3) @ waves)[:, None] for _ in range(20)]
    specimens = random.normal(0, 10, (30, 3)) + random.normal(0, 0.5, (50, 30, 3))
    masks = [ellipsoid(tuple(random.normal((9, 12, 17), 1)), (40, 40, 50)) for _ in range(20)]
    large = [ellipsoid(radii, (300, 512, 512)) for radii in ((30, 40, 60), (32, 39, 57))]
    scan = random.integers(0, 20, large[0].shape, np.int16) + 100 * large[0].astype(np.int16)
    small_scan = scan[::8, ::8, ::8].copy()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flat, bare, solid = folder / "flat", folder / "bare", folder / "solid"
        shapefit.build(outlines, "ddm").save(flat)
        shapefit.build(specimens).save(bare)
        shapefit.build(masks, "ddm", points=1000).save(solid)
        learned = FROZEN / "space-learned.shapefit"
        print("| call | input | Rust, ms | Python, ms | ratio |\n|---|---|---|---|---|")
        jobs: list[tuple[str, str, Path | None, list[Any]]] = [
            ("project", "30 landmarks", bare, [specimens[0]]),
            ("project", "an outline of 64 points", flat, outlines[:1]),
            ("measure", "two such outlines", None, outlines[:2]),
            ("complete", "two thirds of one", flat, [outlines[0][:43]]),
            ("build", "20 of them", None, outlines),
            ("sample", "100 shapes of 1,000 points", solid, []),
            ("project", "a mask of 50 × 40 × 40", solid, masks[:1]),
            ("build", "20 such masks", None, masks),
            ("segment", "a small PNG file", FROZEN / "plane-profile.shapefit", [FROZEN / "plane.png"]),
            ("segment", "a scan of 64 × 64 × 38", learned, [small_scan]),
            ("project", "a mask of 512 × 512 × 300", solid, large[:1]),
            ("measure", "two such masks", None, large),
            ("segment", "a scan of that size", learned, [scan]),
        ]
        for job in jobs:
            print(row(rust, folder, *job), flush=True)


if __name__ == "__main__":
    main()
