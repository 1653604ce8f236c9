"""What `Model.stats` gives back. All of it pickles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ._data import Shape
from ._options import Floats


@dataclass(eq=False)
class Map:
    """Changes at each point of the mean shape, and their test.

    Attributes:
        vectors: The movements, as (changes, points, 2 or 3): of each group from the first, or for one unit of a
            number.
        displacements: Their parts along the outward normal or, for bare landmarks, their lengths.
        p_corrected: Each point's p, corrected for all the points.
    """

    vectors: Floats
    displacements: Floats
    p_corrected: Floats


@dataclass(eq=False, repr=False)
class Statistics:
    """The statistics of a data set under a model.

    What was not asked for is None or empty. A dict of shapes can be given to `build` or `stats` as `data`.

    Attributes:
        text: What the command prints: the results in plain words.
        summary: What it gives with --json: the variance shares, the outliers, and the tests under "test",
            "anova", "symmetry", "classification" and "pls".
        ids: The cases, in the order of the arrays.
        sizes: Each one's volume or area or, for bare landmarks, its centroid size.
        scores: Its weight on each mode, in standard deviations.
        aligned: Its points in the model's frame, as (cases, points, 2 or 3).
        estimated: For each case that lacked landmarks, their names or numbers.
        map: Where shape changes with the trait.
        residuals: What the formula leaves of each case, added to the mean.
        fitted: The formula's shapes, by their values, such as "age=10".
        allometry: Each case's regression score of shape on size, if that is the trait, a covariate or a term.
        symmetric: The symmetric component of each case or, for matching sides, of each subject.
        asymmetric: Its asymmetric component, added to the symmetric mean.
        asymmetry: Each subject's total and fluctuating asymmetry, as Procrustes distances.
        directional: Where the sides differ.
        predicted: The group that each case was put in, when its subject was left out.
        canonical: Its canonical variates.
        pls: Each subject's scores on the first axes of the columns and of shape, by the id of its first case.
    """

    text: str
    summary: dict[str, Any]
    ids: list[str]
    sizes: Floats
    scores: Floats
    aligned: Floats
    estimated: dict[str, list[str]]
    map: Map | None
    residuals: dict[str, Shape]
    fitted: dict[str, Shape]
    allometry: dict[str, float]
    symmetric: dict[str, Shape]
    asymmetric: dict[str, Shape]
    asymmetry: dict[str, Floats]
    directional: Map | None
    predicted: dict[str, str]
    canonical: dict[str, Floats]
    pls: dict[str, Floats]

    def __repr__(self) -> str:
        return self.text


def statistics(text: str, summary: dict[str, Any], arrays: dict[str, Any], mean: Shape) -> Statistics:
    """From the native module's `arrays`, whose shapes have the points of the `mean`."""

    def by_id(name: str) -> dict[str, Any]:
        return dict(zip(*arrays.get(name, ((), ())), strict=True))

    def shapes(name: str) -> dict[str, Shape]:
        rows = by_id(name).items()
        return {id: Shape(row.reshape(mean.points.shape), mean.cells, mean.labels) for id, row in rows}

    def mapped(name: str) -> Map | None:
        if name not in arrays:
            return None
        vectors, displacements, p_corrected = arrays[name]
        return Map(vectors.reshape(-1, *mean.points.shape), displacements, p_corrected)

    return Statistics(
        text,
        summary,
        ids=arrays["ids"],
        sizes=arrays["sizes"],
        scores=arrays["scores"],
        aligned=arrays["aligned"].reshape(-1, *mean.points.shape),
        estimated={id: own for id, own in zip(arrays["ids"], arrays["estimated"], strict=True) if own},
        map=mapped("map"),
        residuals=shapes("residuals"),
        fitted=shapes("fitted"),
        allometry=by_id("allometry"),
        symmetric=shapes("symmetric"),
        asymmetric=shapes("asymmetric"),
        asymmetry=by_id("asymmetry"),
        directional=mapped("directional"),
        predicted=by_id("predicted"),
        canonical=by_id("canonical"),
        pls=by_id("pls"),
    )
