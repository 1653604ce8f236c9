"""Statistical shape models in 2D and 3D, from masks, meshes, outlines or landmarks.

    model = shapefit.build("masks/", model="ddm")
    model.project("new.nii.gz").scores

Each function does what the `shapefit` command of its name does, on files or on what is in memory.

A bare array of voxels is indexed [z, y, x], or [y, x] in 2D, and its `spacing` is in that order too.
Points are rows of (x, y, z) or (x, y). The world frame is LPS, also for a nibabel image.
"""

from . import _native
from ._data import Case, Channels, Image, Shape
from ._functions import build, compare, convert, list_cases, list_images, load, measure, measure_all, transfer
from ._model import Model
from ._options import Note
from ._results import (
    CaseReview,
    Comparison,
    Completion,
    Encoding,
    Failure,
    Fidelity,
    Measures,
    Projection,
    Review,
    Sample,
    Samples,
    Scores,
    Segmentation,
    Transfer,
    Transfers,
)
from ._statistics import Map, Statistics

__version__: str = _native.VERSION

__all__ = [
    "Case",
    "CaseReview",
    "Channels",
    "Comparison",
    "Completion",
    "Encoding",
    "Failure",
    "Fidelity",
    "Image",
    "Map",
    "Measures",
    "Model",
    "Note",
    "Projection",
    "Review",
    "Sample",
    "Samples",
    "Scores",
    "Segmentation",
    "Shape",
    "Statistics",
    "Transfer",
    "Transfers",
    "build",
    "compare",
    "convert",
    "list_cases",
    "list_images",
    "load",
    "measure",
    "measure_all",
    "transfer",
]
