"""From what users pass to the cases that the native module lists."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from . import _native
from ._arrays import axes_of, numeric, refuse_foreign, shape_input
from ._data import Case, ImageLike, Shape, ShapeLike
from ._images import image_input, is_nibabel, is_path, is_placed
from ._options import StrPath, choice, flag, labels, maybe_whole, steps

Data: TypeAlias = StrPath | Iterable[ShapeLike | Case] | Mapping[str, ShapeLike | Case]
Images: TypeAlias = StrPath | Iterable[ImageLike | Case] | Mapping[str, ImageLike | Case]
MaybeInput: TypeAlias = _native.Input | None
Row: TypeAlias = tuple[_native.Input, int | None, MaybeInput, MaybeInput, dict[str, str], MaybeInput]


class Source(NamedTuple):
    """Listed cases, or else paths, which may have to hold `one` case."""

    cases: list[Row]
    paths: list[str]
    one: bool = False


def _is_mesh(value: Any) -> bool:
    if not (isinstance(value, tuple) and len(value) == 2) or any(map(is_placed, value)):
        return False
    return np.ndim(value[1]) == 2 and np.shape(value[0])[1:] in ((2,), (3,))


def _is_one_mesh(data: Any) -> bool:
    """Whether a pair is vertices and triangles, and not two cases."""
    return _is_mesh(data) and [np.asarray(half).dtype.kind in "iu" for half in data] == [False, True]


class Columns(Protocol):
    """A dict of lists, or a data frame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def any_shape(name: str, shape: Any) -> _native.Input:
    """A mask, a mesh or points."""
    if isinstance(shape, Shape):
        return shape_input(name, shape.points, shape.cells, shape.labels)
    if is_placed(shape):
        return image_input(name, shape)
    if _is_mesh(shape):
        return shape_input(name, *shape)
    array = numeric(name, shape)
    if array.ndim == 2 and array.shape[1] in (2, 3):
        return shape_input(name, array)
    if array.ndim == 3 and array.shape[2] in (2, 3) and axes_of(array) == 3:
        raise ValueError(f"{name} has the shape {array.shape}, of many specimens, where one is needed")
    return image_input(name, array)


def points_input(name: str, points: Any) -> _native.Input:
    return _native.Input.file(os.fsdecode(points)) if is_path(points) else shape_input(name, points)


def _cells(case: Case) -> dict[str, str]:
    sizes = steps(case.spacing)
    cells = {
        "id": case.id,
        "subject": case.subject,
        "spacing": sizes and "x".join(map(repr, sizes)),
        "label": ",".join(labels(case.label)) or None,
        "component": None if case.component is None else choice("component", case.component),
        "mirror": None if case.mirror is None else flag("mirror", case.mirror),
        "partial": None if case.partial is None else flag("partial", case.partial),
    }
    columns = [*case.columns.items(), *cells.items()]
    return {column.lower(): str(cell) for column, cell in columns if cell is not None}


def _named(name: str, first: Any, cells: dict[str, str]) -> dict[str, str]:
    return cells if is_path(first) else {"id": name} | cells


def refuse_transposed(name: str, first: Any, second: Any) -> None:
    """A bare array takes the grid of its partner, and beside a nibabel image it may well be [x, y, z]."""
    for bare, other in ((first, second), (second, first)):
        if isinstance(bare, np.ndarray) and is_nibabel(other) and bare.shape == other.shape:
            raise TypeError(
                f"{name} pairs a bare array, which is indexed [z, y, x], with a nibabel image, which is not; "
                "give both as nibabel images"
            )


def shape_row(name: str, case: Any) -> Row:
    if not isinstance(case, Case):
        return any_shape(name, case), None, None, None, _named(name, case, {}), None
    shape, image, landmarks = case.shape, case.image, case.landmarks
    if shape is None:
        raise ValueError(f"{name} has no shape")
    refuse_transposed(name, shape, image)
    return (
        any_shape(name, shape),
        maybe_whole("specimen", case.specimen, 0),
        None if image is None else image_input(f"the image of {name}", image),
        None if landmarks is None else points_input(f"the landmarks of {name}", landmarks),
        _named(name, shape, _cells(case)),
        None,
    )


def shape_of(case: Any) -> Any:
    return case.shape if isinstance(case, Case) else case


def image_of(case: Any) -> Any:
    return case.image if isinstance(case, Case) else case


def image_row(name: str, case: Any) -> Row:
    image = image_of(case)
    if image is None:
        raise TypeError(f"{name} has no image")
    source = image_input(name, image)
    cells, start = (_cells(case), case.start) if isinstance(case, Case) else ({}, None)
    refuse_transposed(name, start, image)
    begun = None if start is None else any_shape(f"the start of {name}", start)
    return source, None, source, None, _named(name, image, cells), begun


def members(name: str, data: Any, field: str) -> list[tuple[str, Any]]:
    """Each of many, with a name for messages. A mapping's keys become the ids."""
    if isinstance(data, Mapping):
        cases = ((key, one if isinstance(one, Case) else Case(**{field: one})) for key, one in data.items())
        return [(f"{name}[{key!r}]", dataclasses.replace(case, id=str(key))) for key, case in cases]
    if is_placed(data) or isinstance(data, Case | Shape) or _is_one_mesh(data):
        return [(name, data)]
    if hasattr(data, "__array__"):
        refuse_foreign(name, data)
        data = np.asanyarray(data)
        if data.dtype.kind not in "OU" and data.ndim < 3:
            return [(name, data)]
    if not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a path or many cases, not a {type(data).__name__}")
    if isinstance(data, set | frozenset):
        raise TypeError(f"{name} must have an order, which a set has not")
    return [(f"{name}[{at}]", one) for at, one in enumerate(data)]


def _paired(cases: list[tuple[str, Any]], data: Any, images: Any) -> list[tuple[str, Any]]:
    if is_path(data) or is_path(images):
        raise TypeError(
            "images= pairs a list of images with a list of shapes; a folder or manifest has its own"
        )
    if isinstance(images, Mapping):
        if not isinstance(data, Mapping) or data.keys() != images.keys():
            raise ValueError("images must have the same keys as data")
        images = [images[key] for key in data]
    given = members("images", images, "image")
    if len(given) != len(cases):
        raise ValueError(f"there are {len(cases)} shapes, but {len(given)} images")
    return [
        (name, dataclasses.replace(case, image=image) if isinstance(case, Case) else Case(case, image))
        for (name, case), (_, image) in zip(cases, given, strict=True)
    ]


def source(cases: list[tuple[str, Any]], *, images: bool = False, one: bool = False) -> Source:
    if all(is_path(case) for _, case in cases):
        return Source([], [os.fsdecode(path) for _, path in cases], one)
    return Source([(image_row if images else shape_row)(*case) for case in cases], [])


def _with_columns(cases: list[tuple[str, Any]], data: Any, columns: Any) -> list[tuple[str, Any]]:
    if is_path(data):
        raise TypeError("columns= goes with a list or an array of cases; for a file or a folder, give table=")
    if not hasattr(columns, "items"):
        raise TypeError(f"columns must be a dict of lists or a data frame, not a {type(columns).__name__}")
    cells = {str(column): list(values) for column, values in columns.items()}
    for column, values in cells.items():
        if len(values) != len(cases):
            raise ValueError(f"there are {len(cases)} cases, but {len(values)} values of {column!r}")

    def described(at: int, case: Case) -> Case:
        # Of pandas's marks for a missing value, this one alone is not the library's too.
        own = {column: values[at] for column, values in cells.items() if str(values[at]) != "<NA>"}
        return dataclasses.replace(case, columns={**case.columns, **own})

    return [
        (name, described(at, case if isinstance(case, Case) else Case(case)))
        for at, (name, case) in enumerate(cases)
    ]


def data_source(name: str, data: Any, images: Any = None, columns: Any = None) -> Source:
    cases = members(name, data, "shape")
    if columns is not None:
        cases = _with_columns(cases, data, columns)
    return source(cases if images is None else _paired(cases, data, images))
