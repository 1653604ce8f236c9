"""From the native module's tuples to the results that users get."""

from __future__ import annotations

from typing import Any

from ._data import Shape
from ._images import mask_like
from ._options import note
from ._results import CaseReview, Completion, Encoding, Failure, Fidelity, Projection, Review, Segmentation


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
    return Completion(id, shape(*boundary), landmarks if landmarks.size else None, *arrays, *numbers)


def segmentation(id: str, found: Any, image: Any, parts: list[int]) -> Segmentation:
    """Its mask is of the kind that `image` is."""
    boundary, (mask, affine, uncertainty), status, quality, size, outcomes, doubts, unit, seconds = found
    sizes, qualities, statuses = (
        {label: outcome[k] for label, outcome in zip(parts, outcomes, strict=True)} for k in range(3)
    )
    return Segmentation(
        id,
        mask_like(image, mask, affine),
        shape(*boundary),
        uncertainty if uncertainty.size else None,
        status,
        quality,
        size,
        sizes,
        qualities,
        statuses,
        doubts,
        unit,
        seconds,
    )


def review(cases: list[dict[str, Any]], fidelity: list[dict[str, Any]]) -> Review:
    def parts(rows: list[dict[str, Any]]) -> list[Fidelity]:
        return [Fidelity(**row) for row in rows]

    found = Review(CaseReview(**{**row, "fidelity": parts(row["fidelity"])}) for row in cases)
    found.fidelity = parts(fidelity)
    return found
