"""From the native module's tuples to the results that users get."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._data import Shape
from ._images import mask_like
from ._options import note
from ._results import Completion, Encoding, Failure, Projection, Segmentation


def only(done: list[tuple[str, Any]]) -> tuple[str, Any]:
    """The id and the result of a call on one case. Its failure is raised."""
    if isinstance(done[0][1], Exception):
        raise done[0][1]
    return done[0]


def failure(id: str, result: object) -> Failure | None:
    """A case's failure, which is also warned of, or None if it has a result."""
    if not isinstance(result, Exception):
        return None
    note(f"Case {id} failed: {result}")
    return Failure(id, result)


def shape(points: Any, cells: Any, labels: Any) -> Shape:
    return Shape(points, cells if cells.size else None, labels if labels.size else None)


def encoding(arrays: Any, domain: str) -> Encoding:
    features, pose, landmarks = arrays
    return Encoding(features, pose, landmarks, domain)


def projection(id: str, found: Any, domain: str) -> Projection:
    (boundary, encoded, scores), *errors = found
    return Projection(id, shape(*boundary), scores, encoding(encoded, domain), *errors)


def completion(id: str, found: Any) -> Completion:
    boundary, (landmarks, *arrays), *numbers = found
    placed = landmarks.reshape(-1, boundary[0].shape[1]) if landmarks.size else None
    return Completion(id, shape(*boundary), placed, *arrays, *numbers)


def segmentation(id: str, found: Any, image: Any, parts: list[int]) -> Segmentation:
    """Its mask is of the kind that `image` is, and holds the labels of the `parts`."""
    boundary, (mask, affine, uncertainty), status, quality, sizes, unit, seconds = found
    if parts != list(range(1, len(parts) + 1)):
        mask = np.array([0, *parts], np.uint8 if 0 <= parts[0] and parts[-1] < 256 else np.int32)[mask]
    return Segmentation(
        id,
        mask_like(image, mask, affine),
        shape(*boundary),
        uncertainty if uncertainty.size else None,
        status,
        quality,
        sizes[0],
        dict(zip(parts, sizes[1:], strict=True)),
        unit,
        seconds,
    )
