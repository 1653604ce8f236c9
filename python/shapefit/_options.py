"""Arguments, checked and packed for the native module."""

from __future__ import annotations

import inspect
import numbers
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
StrPath: TypeAlias = str | os.PathLike[str]
Labels: TypeAlias = int | str | Iterable[int | str] | None
Spacing: TypeAlias = float | Sequence[float] | Floats | None
Kind: TypeAlias = Literal["pdm", "ddm", "hybrid"]
Align: TypeAlias = Literal["similarity", "rigid", "affine", "none"]
Correspondence: TypeAlias = Literal["auto", "given", "find"]
Appearance: TypeAlias = Literal["learned", "profile", "none"]
Component: TypeAlias = Literal["all", "largest", "left", "right"]
PointsAs: TypeAlias = Literal["landmarks", "outline", "curve", "cloud"]
Reflect: TypeAlias = Literal["auto", "none"]
Frame: TypeAlias = int | Literal["all"] | None
Missing: TypeAlias = Literal["estimate"]
Slide: TypeAlias = Literal["bending", "procrustes", "none"]
Point: TypeAlias = int | str
PointTable: TypeAlias = StrPath | Iterable[Point] | Iterable[Iterable[Point]] | NDArray[Any] | None
Rows: TypeAlias = str | list[list[str]] | None
At: TypeAlias = Mapping[str, float | str] | Iterable[Mapping[str, float | str]]
Names: TypeAlias = str | Iterable[str]
Progress: TypeAlias = Callable[[str, int, int], object]
Run: TypeAlias = tuple[int, Callable[[str], None], Progress | None]


class Note(UserWarning):
    """What the command prints as a note: a decision taken, a repair made, or a case to look at."""


def note(message: str) -> None:
    """Warns from the line that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Note, level)


def run(threads: int | None = None, progress: Progress | None = None) -> Run:
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function of (stage, done, steps)")
    return maybe_whole("threads", threads, 1, 4096) or 0, note, progress


def whole(name: str, value: SupportsIndex, least: int, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if not least <= number <= most:
        limit = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {limit}, not {number}")
    return number


def maybe_whole(name: str, value: int | None, least: int, most: int = 2**63 - 1) -> int | None:
    return None if value is None else whole(name, value, least, most)


def flag(name: str, value: bool) -> bool:
    # The text "no" would pass for true.
    if value not in (False, True):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r}")
    return value


def labels(label: Labels) -> list[str]:
    """Numbers and names, as the library reads them from text."""
    if label is None:
        return []
    given = [label] if isinstance(label, str) or not isinstance(label, Iterable) else label
    return [one if isinstance(one, str) else str(whole("label", one, -(2**63))) for one in given]


def steps(spacing: Spacing) -> list[float] | None:
    """A spacing in an array's order, turned into the library's: x first."""
    if spacing is None:
        return None
    sizes = np.atleast_1d(np.asarray(spacing, float))
    if sizes.ndim > 1 or not 1 <= len(sizes) <= 3 or not all(1e-30 < size < 1e30 for size in sizes):
        raise ValueError(f"spacing must be a positive number, or one for each axis, not {spacing!r}")
    return [float(size) for size in sizes[::-1]]


def kept(modes: int | None, variance: float | None) -> tuple[int | None, float | None]:
    if variance is not None:
        if modes is not None:
            raise ValueError("give modes or variance, not both")
        if not isinstance(variance, numbers.Real):
            raise TypeError(f"variance must be a number, not {variance!r}")
        if not 0 < variance <= 1:
            raise ValueError(f"variance must be a share above 0 and up to 1, not {variance}")
    return maybe_whole("modes", modes, 1), variance


def point_table(name: str, table: PointTable) -> Rows:
    """A table of landmarks: its file, or its cells as text."""
    if table is None or isinstance(table, str | os.PathLike):
        return None if table is None else os.fsdecode(table)
    if not isinstance(table, Iterable):
        raise TypeError(f"{name} must be a file, or rows of points, not {table!r}")
    # To iterate over a data frame would give the names of its columns.
    rows = np.asarray(table).tolist() if hasattr(table, "__array__") else table
    return [
        [str(point) for point in row]
        if isinstance(row, Iterable) and not isinstance(row, str)
        else [str(row)]
        for row in rows
    ]


class Reading(NamedTuple):
    labels: list[str]
    parts: bool
    component: str | None
    points_as: str | None
    table: str | None
    subject: str | None
    reflect: str | None
    pool: bool
    mirror: bool
    spacing: list[float] | None
    frame: str | None
    missing: str | None
    pairs: Rows


PLAIN = Reading([], False, None, None, None, None, None, False, False, None, None, None, None)


def reading(
    spacing: Spacing,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
    *,
    parts: bool = False,
    table: StrPath | None = None,
    subject: str | None = None,
    reflect: Reflect | None = None,
    pool: bool = False,
    mirror: bool = False,
    frame: Frame = None,
    missing: Missing | None = None,
    pairs: PointTable = None,
) -> Reading:
    unset = spacing is None and label is None and points_as is None and table is None and frame is None
    if (
        unset
        and parts is False
        and mirror is False
        and component is None
        and subject is None
        and reflect is None
        and pool is False
        and missing is None
        and pairs is None
    ):
        return PLAIN
    return Reading(
        labels(label),
        flag("parts", parts),
        None if component is None else choice("component", component),
        None if points_as is None else choice("points_as", points_as),
        None if table is None else os.fsdecode(table),
        None if subject is None else choice("subject", subject),
        None if reflect is None else choice("reflect", reflect),
        flag("pool", pool),
        flag("mirror", mirror),
        steps(spacing),
        frame if frame is None or isinstance(frame, str) else str(whole("frame", frame, 1)),
        None if missing is None else choice("missing", missing),
        point_table("pairs", pairs),
    )


class Landmarks(NamedTuple):
    sliders: Rows
    surface_points: Rows
    slide: str | None
    recentre: bool
    links: Rows


def landmarks(
    sliders: PointTable, surface_points: PointTable, slide: Slide | None, recentre: bool, links: PointTable
) -> Landmarks:
    return Landmarks(
        point_table("sliders", sliders),
        point_table("surface_points", surface_points),
        None if slide is None else choice("slide", slide),
        flag("recentre", recentre),
        point_table("links", links),
    )


class Building(NamedTuple):
    points: int | None
    align: str
    correspondence: str
    appearance: str | None
    template: str | None
    outer: bool
    augment: bool
    seed: int
    landmarks: Landmarks
    allow_absent: bool


def building(
    points: int | None,
    align: Align,
    correspondence: Correspondence,
    appearance: Appearance | None,
    template: StrPath | None,
    outer: bool,
    augment: bool,
    seed: int,
    tables: Landmarks,
    allow_absent: bool = False,
) -> Building:
    return Building(
        maybe_whole("points", points, 4, 200_000),
        choice("align", align),
        choice("correspondence", correspondence),
        None if appearance is None else choice("appearance", appearance),
        None if template is None else os.fsdecode(template),
        flag("outer", outer),
        flag("augment", augment),
        whole("seed", seed, 0, 2**64 - 1),
        tables,
        flag("allow_absent", allow_absent),
    )


class Testing(NamedTuple):
    by: str | None
    covariates: list[str]
    groups: list[str]
    categorical: list[str]
    numeric: list[str]
    compare: str | None
    map_fit: str
    augment: bool
    permutations: int
    seed: int
    formula: str | None
    at: list[list[tuple[str, str]]]
    symmetry: bool
    classify: bool
    modes: int | None
    pls: list[str]


def settings(at: At) -> list[list[tuple[str, str]]]:
    """For each fitted shape, its columns and their values as text."""
    each = [at] if isinstance(at, Mapping) else list(at)
    if not all(isinstance(values, Mapping) for values in each):
        raise TypeError(f'at must be a dict such as {{"age": 10}}, or a list of them, not {at!r}')
    return [[(choice("at", column), str(value)) for column, value in values.items()] for values in each]


class Drawing(NamedTuple):
    links: Rows
    template: str | None
    view: list[str]
    up: str | None
    figure_width: float | None


def names(argument: str, value: Names) -> list[str]:
    """Names of columns or groups. A str has commas between them, as on the command line."""
    return value.split(",") if isinstance(value, str) else [choice(argument, name) for name in value]
