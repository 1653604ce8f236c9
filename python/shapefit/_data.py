"""Shapes, images and cases in memory."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import axes_of, floats, numeric, shape_input, voxels
from ._options import Component, Floats, Labels, Spacing, StrPath, run, steps


@dataclass(eq=False, repr=False)
class Shape:
    """A triangle mesh, outlines, or bare landmarks, in the LPS world frame.

    Attributes:
        points: The vertices, as (n, 3) or (n, 2).
        cells: Triangles as (m, 3), or segments as (m, 2), of indices into `points`. In a result they face
            outwards. Bare landmarks have none.
        labels: The part of each point, for a shape with parts.
    """

    points: Floats
    cells: NDArray[np.integer[Any]] | None = None
    labels: NDArray[np.integer[Any]] | None = None

    def save(self, path: StrPath) -> None:
        """Writes it in the format that `path` names, such as .ply, .stl, .vtk, or .csv in 2D."""
        _native.write(
            shape_input("shape", self.points, self.cells, self.labels), os.fsdecode(path), None, run()
        )

    def __repr__(self) -> str:
        return (
            f"<Shape of {len(self.points)} points and {0 if self.cells is None else len(self.cells)} cells>"
        )


class Image:
    """An array of voxels with its place in the LPS world frame.

    Args:
        array: The voxels, indexed [z, y, x] or [y, x] unless `affine` says otherwise.
        spacing: The voxel size: one number, or one for each axis in the array's order.
        origin: The (x, y, z) or (x, y) of the first voxel's centre.
        affine: Instead of those two, the 4 × 4 or 3 × 3 matrix that takes an index, in the array's order,
            to (x, y, z) or (x, y).
    """

    array: NDArray[Any]
    affine: Floats

    def __init__(
        self,
        array: ArrayLike,
        spacing: Spacing = None,
        *,
        origin: ArrayLike | None = None,
        affine: ArrayLike | None = None,
    ) -> None:
        self.array = numeric("array", array)
        if affine is None:
            sizes = steps(spacing) or [1.0]
            axes = len(sizes) if len(sizes) > 1 else axes_of(self.array)
            shift = np.zeros(axes) if origin is None else floats("origin", origin)
            if shift.shape != (axes,):
                raise ValueError(f"origin must be {axes} numbers, not {origin!r}")
            affine = np.eye(axes + 1)
            affine[:axes, :axes], affine[:axes, axes] = (np.eye(axes) * sizes)[:, ::-1], shift
        elif spacing is not None or origin is not None:
            raise ValueError("give affine, or spacing and origin, not both")
        self.affine = floats("affine", affine)
        if self.affine.shape not in ((3, 3), (4, 4)):
            raise ValueError(
                f"an image has 2 or 3 axes, and so an affine of 3 × 3 or 4 × 4, not {self.affine.shape}"
            )
        axes = len(self.affine) - 1
        if self.affine[axes].tolist() != [0] * axes + [1]:
            raise ValueError("the last row of affine must be zeros and a one; is it transposed?")
        if self.array.ndim != axes and not (self.array.ndim == axes + 1 and self.array.shape[-1] in (3, 4)):
            raise ValueError(f"an array of shape {self.array.shape} does not have {axes} axes")

    @property
    def spacing(self) -> Floats:
        """The voxel size along each axis, in the array's order."""
        sizes: Floats = np.linalg.norm(self.affine[:-1, :-1], axis=0)
        return sizes

    def save(self, path: StrPath, *, like: StrPath | None = None) -> None:
        """Writes it in the format that `path` names, such as .nii.gz, .nrrd, .mha, or .png in 2D.

        A mask may also be written as .seg.dcm or .rtstruct.dcm, which refer to the DICOM series `like`.
        """
        grid = None if like is None else os.fsdecode(like)
        _native.write(self._input("image"), os.fsdecode(path), grid, run())

    def _input(self, name: str) -> _native.Input:
        return _native.Input.voxels(name, voxels(self.array, len(self.affine) - 1, self.affine))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"<Image of {self.array.shape} {self.array.dtype}, spacing {self.spacing.round(6).tolist()}>"


class SimpleItkImage(Protocol):
    def GetSpacing(self) -> Any: ...


class NibabelImage(Protocol):
    # What `nibabel.load` promises.
    @property
    def file_map(self) -> Any: ...


class Channels:
    """One image of several channels, each an image of any kind: `Channels(t1=a, t2=b)`, or `Channels(a, b)`.

    Named channels are matched with a model's by name, and others by their order. A mask lies on the grid of
    the first, which of named ones is the first in the alphabet. For an array that is indexed
    [channel, z, y, x], write `Channels(*array)`.

    Attributes:
        channels: Each one's name, which may be empty, and its image.
    """

    channels: list[tuple[str, ImageLike]]

    def __init__(self, /, *images: ImageLike, **named: ImageLike) -> None:
        if bool(images) == bool(named):
            raise TypeError("give at least one channel, and a name to all of them or to none")
        self.channels = [("", image) for image in images] or sorted(
            named.items(), key=lambda own: own[0].lower()
        )

    def __repr__(self) -> str:
        return f"<Channels {', '.join(name or str(at) for at, (name, _) in enumerate(self.channels))}>"


ImageLike: TypeAlias = StrPath | Image | Channels | SimpleItkImage | NibabelImage | ArrayLike
ShapeLike: TypeAlias = ImageLike | Shape | tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True, eq=False)
class Case:
    """One case, as a manifest's row describes it. Whatever it leaves out is taken from the call.

    Attributes:
        shape: Its mask, mesh, outline or landmarks. A case to segment needs none.
        image: The image that it was drawn on.
        landmarks: A few corresponding points, for alignment, the hybrid and completion.
        start: A mask, a mesh or an outline in whose pose the search of its image starts.
        id: Its name. By default that is its file's, or else its place in the call, such as `data[3]`.
        subject: Cases of one subject stay in one fold.
        spacing: The voxel size of its bare arrays and pictures, in an array's order: z, y, x.
        label: The labels that make up its object, by number or by name.
        component: Which pieces of it to use.
        mirror: Whether to reflect it in world x for the model, and the results back.
        partial: Whether it is cut off, and so left out of training.
        specimen: Which one it is, from 0, if `shape` is a file of many.
        columns: A manifest's cells by column, for what the other fields leave out.
    """

    shape: ShapeLike | None = None
    image: ImageLike | None = None
    _: KW_ONLY
    landmarks: StrPath | ArrayLike | None = None
    start: ShapeLike | None = None
    id: str | None = None
    subject: str | int | None = None
    spacing: Spacing = None
    label: Labels = None
    component: Component | None = None
    mirror: bool | None = None
    partial: bool | None = None
    specimen: int | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
