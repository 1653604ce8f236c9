"""Arrays of any type, order and stride, as the native module reads them. One that is so already is not copied."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import Floats

NO_CELLS: NDArray[np.uint32] = np.empty(0, np.uint32)
NO_LABELS: NDArray[np.int64] = np.empty(0, np.int64)


def refuse_foreign(name: str, value: Any) -> None:
    """Refuses what would lose some of its meaning as a plain array."""
    if np.ma.is_masked(value):
        raise TypeError(f"{name} has masked values; say what they stand for with .filled()")
    if any(hasattr(value, placed) for placed in ("affine", "spacing", "GetSpacing")):
        raise TypeError(f"{name} is a {type(value).__name__}; give it as shapefit.Image(array, affine=...)")


def numeric(name: str, value: Any) -> NDArray[Any]:
    """`value` as an array of real numbers."""
    if type(value) is not np.ndarray:
        refuse_foreign(name, value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not one array: {error}") from None
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise TypeError(f"{name} is {found}, where a path, real numbers, a shape or an image is needed")
    return array


def _plain(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    array = np.asarray(array, dtype, "C")
    return array if array.flags.aligned else array.copy()


def floats(name: str, value: Any) -> Floats:
    return _plain(numeric(name, value), np.float64)


def integers(name: str, value: Any, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    array = numeric(name, value)
    if array.dtype != dtype and array.size:
        if array.dtype.kind not in "iu":
            raise TypeError(f"{name} must be integers, not {array.dtype}")
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise ValueError(f"{name} cannot hold {extreme}")
    return _plain(array, dtype)


def shape_input(name: str, points: Any, cells: Any = None, labels: Any = None) -> _native.Input:
    points = floats(name, points)
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise ValueError(f"{name} must be points of shape (n, 2) or (n, 3), not {points.shape}")
    cells = NO_CELLS if cells is None else integers(f"the cells of {name}", cells, np.uint32)
    if cells.size and cells.shape[1:] != points.shape[1:]:
        raise ValueError(f"the cells of {name} must have the shape (m, {points.shape[1]}), not {cells.shape}")
    labels = NO_LABELS if labels is None else integers(f"the labels of {name}", labels, np.int64)
    return _native.Input.shape(name, points, cells, labels)


class Voxels(NamedTuple):
    data: NDArray[np.uint8]
    number: str
    lengths: tuple[int, ...]
    """Fastest first."""
    channels: int
    affine: list[list[float]] | None = None
    header: bytes | None = None
    scale: tuple[float, float] = (1.0, 0.0)
    in_millimetres: bool = False


def axes_of(array: NDArray[Any]) -> int:
    """How many of an array's axes are in space. The last of a colour picture is not."""
    return array.ndim - (array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] in (3, 4))


def voxels(array: NDArray[Any], axes: int, affine: Floats | None = None) -> Voxels:
    """The first `axes` of `array` are in space. `affine` takes an index along them to the world."""
    kind, width = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        array, kind = array.view(np.uint8), "u"
    elif kind == "f":
        width = 4 if width <= 4 else 8
    data = np.ascontiguousarray(array, f"<{kind}{width}").reshape(-1).view(np.uint8)
    number = {"u": "uint", "i": "int", "f": "float"}[kind] + str(8 * width)
    channels = array.shape[axes] if array.ndim > axes else 1
    rows = None
    if affine is not None:
        size = min(axes, 3)
        full = np.eye(3, 4)
        full[:size, :size], full[:size, 3] = affine[:size, -2::-1][:, :size], affine[:size, -1]
        rows = full.tolist()
    return Voxels(data, number, array.shape[:axes][::-1], channels, rows)
