"""Made-up organs in scans that are oblique, anisotropic and flipped, and the command to hold results against."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

import shapefit

CASES = 6
COMMAND = Path(sys.executable).with_name("shapefit")
FROZEN = Path(__file__).parents[2] / "cli" / "tests" / "frozen"
# Every axis has another length and another step, so that no mix-up of axes can pass.
SIZE, SPACING = (40, 34, 24), (1.0, 1.25, 1.75)


def command(*words: object) -> Any:
    done = subprocess.run([COMMAND, *map(str, words), "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reach(direction: NDArray[Any], case: int) -> NDArray[Any]:
    """How far the organ reaches along unit vectors. It is unlike its mirror image."""
    a, b, c = 1 + 0.1 * np.sin(case * np.array([1.7, 2.6, 3.5]) + [0, 1, 2])
    x, y = direction[..., 0], direction[..., 1]
    z = direction[..., 2] if direction.shape[-1] == 3 else 0
    far: NDArray[Any] = 10 + 4 * a * x**2 + 2 * b * y**3 + 3 * c * x * y * (x + z) - 2 * z**2 + z**3
    return far


def labels_at(world: NDArray[Any], case: int) -> NDArray[np.uint8]:
    """The organ has a front part, 3, and a back part, 7."""
    distance = np.linalg.norm(world, axis=-1) + 1e-9
    inside = distance < reach(world / distance[..., None], case)
    return np.where(inside, np.where(world[..., 0] < 1, 3, 7), 0).astype(np.uint8)


def greys(mask: NDArray[Any], case: int) -> NDArray[np.int16]:
    noise = np.random.default_rng(case).normal(0, 8, mask.shape)
    return np.asarray(200 * (mask > 0) + 60 * (mask == 7) - 50 + noise, np.int16)


def scan(case: int) -> tuple[Any, Any]:
    """A SimpleITK mask and image, on a left-handed grid that is turned by 25 degrees."""
    turn = np.reshape(sitk.VersorTransform((1, 2, 3), np.radians(25)).GetMatrix(), (3, 3)) * [1, -1, 1]
    linear = turn * SPACING
    origin = [0.3, -0.4, 0.2] - linear @ (np.array(SIZE) - 1) / 2
    mask = labels_at(np.moveaxis(np.indices(SIZE[::-1])[::-1], 0, -1) @ linear.T + origin, case)
    made = sitk.GetImageFromArray(mask), sitk.GetImageFromArray(greys(mask, case))
    for image in made:
        image.SetSpacing(SPACING)
        image.SetDirection(turn.ravel().tolist())
        image.SetOrigin(origin.tolist())
    return made


def picture(case: int) -> NDArray[np.uint8]:
    """A 2D mask, for a spacing of (0.75, 0.5)."""
    return labels_at(np.moveaxis(np.indices((50, 90))[::-1], 0, -1) * [0.5, 0.75] - [22.2, 18.1], case)


def outline(case: int, count: int = 40) -> NDArray[Any]:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    direction = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    points: NDArray[Any] = direction * reach(direction, case)[:, None]
    return points


def landmarks(count: int = 12) -> NDArray[Any]:
    """Specimens of seven points in space."""
    random = np.random.default_rng(0)
    return random.normal(0, 10, (7, 3)) + random.normal(0, 0.5, (count, 7, 3))


def assert_same(a: shapefit.Shape, b: shapefit.Shape, within: float = 0.0) -> None:
    np.testing.assert_allclose(a.points, b.points, rtol=0, atol=within)
    np.testing.assert_array_equal(a.cells, b.cells)
    np.testing.assert_array_equal(a.labels, b.labels)
