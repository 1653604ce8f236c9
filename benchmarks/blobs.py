"""Bent, lobed blobs in 2D and 3D, as points, meshes, masks and scans. No default was tuned on them."""

from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.linalg import expm
from scipy.spatial import ConvexHull

Array = npt.NDArray[Any]
Mesh = tuple[Array, Array]

# The side of every image, in millimetres, so that one model serves at any resolution.
WIDTH = 64.0
WAVES = 6


class Blob:
    """One of a population: a ball with waves on it, stretched, bent and turned."""

    def __init__(self, seed: int, dimension: int = 3) -> None:
        shared, own = np.random.default_rng(dimension), np.random.default_rng([dimension, seed])
        self.seed, self.dimension = seed, dimension
        self.waves = shared.normal(0, 2.2, (WAVES, dimension)).astype(np.float32)
        self.phases = shared.uniform(0, 2 * np.pi, WAVES).astype(np.float32)
        self.heights = own.normal(0.05, 0.015, WAVES).astype(np.float32)
        self.radii = WIDTH * np.array([0.3, 0.2, 0.16][:dimension]) * own.normal(1, 0.04, dimension)
        self.bend = float(own.normal(0.4, 0.1))
        spin = own.normal(0, 0.05, (dimension, dimension))
        self.turn = expm(spin - spin.T)
        self.centre = WIDTH * own.normal(0.5, 0.01, dimension)

    def radius(self, directions: Array) -> Array:
        """Of the ball, along each column."""
        return np.asarray(1 + self.heights @ np.cos(self.waves @ directions + self.phases[:, None]))

    def points(self, count: int) -> Array:
        """Points on the boundary, which correspond between blobs."""
        ball = directions(count, self.dimension).T
        ball = ball * self.radius(ball)
        ball[1] += self.bend * (ball[0] ** 2 - 0.5)
        return np.ascontiguousarray(ball.T * self.radii @ self.turn.T + self.centre)

    def mesh(self, count: int) -> Mesh:
        return self.points(count), triangles(count)

    def field(self, shape: tuple[int, ...]) -> Array:
        """An image that is negative inside, indexed [z, y, x]."""
        field = np.empty(shape, np.float32)
        axes = [np.arange(length, dtype=np.float32) * (WIDTH / length) for length in shape]
        back = (self.turn / self.radii).T.astype(np.float32)
        # In slabs that fit the cache.
        thickness = max(1, 2**15 // field[0].size)
        for start in range(0, shape[0], thickness):
            slab = slice(start, start + thickness)
            world = np.reshape(np.meshgrid(axes[0][slab], *axes[1:], indexing="ij"), (len(shape), -1))
            ball = back @ (world[::-1] - self.centre[:, None].astype(np.float32))
            ball[1] -= self.bend * (ball[0] ** 2 - 0.5)
            length = np.sqrt((ball * ball).sum(0)) + 1e-9
            field[slab] = (length - self.radius(ball / length)).reshape(-1, *shape[1:])
        return field


@cache
def mask(seed: int, shape: tuple[int, ...]) -> Array:
    return (Blob(seed, len(shape)).field(shape) < 0).view(np.uint8)


def scan(seed: int, shape: tuple[int, ...]) -> Array:
    """The mask, bright, in noise."""
    noise = np.random.default_rng(seed).integers(0, 60, shape, np.int16)
    return np.asarray(noise + mask(seed, shape) * np.int16(100))


def specimens(cases: int, points: int) -> Array:
    """Landmarks with a little noise, so that every mode has some variance."""
    noise = np.random.default_rng(0).normal(0, 0.1, (cases, points, 3))
    return np.asarray(noise + [Blob(seed).points(points) for seed in range(cases)])


def spacing(shape: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(WIDTH / length for length in shape)


@cache
def directions(count: int, dimension: int) -> Array:
    """Spread evenly: round the circle, or along a Fibonacci spiral."""
    steps = np.arange(count) + 0.5
    if dimension == 2:
        return np.stack([np.cos(2 * np.pi * steps / count), np.sin(2 * np.pi * steps / count)], axis=1)
    height, angle = 1 - 2 * steps / count, np.pi * (1 + np.sqrt(5)) * steps
    ring = np.sqrt(1 - height**2)
    return np.stack([height, ring * np.cos(angle), ring * np.sin(angle)], axis=1)


@cache
def triangles(count: int) -> Array:
    """Those of the sphere, facing outwards and in the order of their points."""
    sphere = directions(count, 3)
    cells = ConvexHull(sphere).simplices
    cells = np.where(np.linalg.det(sphere[cells])[:, None] > 0, cells, cells[:, ::-1])
    return np.asarray(cells[np.argsort(cells.min(1))], np.int32)
