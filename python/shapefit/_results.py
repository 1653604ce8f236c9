"""What the functions give back. All of it pickles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from ._data import Shape
from ._options import Floats


@dataclass(eq=False)
class Encoding:
    """A shape in a model's terms, which depend on its domain alone and not on its modes.

    Attributes:
        features: What PCA runs on. Those of a DDM or a hybrid in 3D are weighted, point by point.
        pose: The 4 × 4 or 3 × 3 matrix from the model's frame to the shape's; if that was mirrored, to its
            reflection's.
        landmarks: The case's landmarks in that frame, of which there may be none.
        domain: The `Model.domain` that it was made on.
    """

    features: Floats
    pose: Floats
    landmarks: Floats
    domain: str


@dataclass(eq=False, repr=False)
class Sample(Shape):
    """A shape from a model, with its `weights` in standard deviations."""

    weights: Floats = field(kw_only=True)


@dataclass(eq=False, repr=False)
class Samples(Sequence[Sample]):
    """Random shapes: a sequence of them, and also one array.

    Attributes:
        points: Those of all the shapes, as (shapes, points, 3) or (shapes, points, 2).
        weights: As (shapes, modes), in standard deviations.
        cells: Those that the shapes share.
        labels: The part of each point, for a model with parts.
    """

    points: Floats
    weights: Floats
    cells: NDArray[np.integer[Any]] | None
    labels: NDArray[np.integer[Any]] | None

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Samples: ...
    def __getitem__(self, index: int | slice) -> Sample | Samples:
        if isinstance(index, slice):
            return Samples(self.points[index], self.weights[index], self.cells, self.labels)
        return Sample(self.points[index], self.cells, self.labels, weights=self.weights[index])

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<{len(self)} samples of {self.points.shape[1]} points>"


@dataclass(eq=False)
class Completion:
    """The most probable whole shape of which a part was given.

    Attributes:
        id: The case.
        shape: The result, in the part's own frame and on the model's cells.
        landmarks: The model's landmarks on it, the missing ones too, if it was built with any.
        uncertainty: For each point, the standard deviation of its distance from the true boundary along
            the normal. For bare landmarks it is that of each coordinate.
        scores: The weight of each mode, in standard deviations.
        size: The volume or area.
        residual: The root mean square distance from what was given to the result.
        cuts: How many flat faces were taken for cuts, and not fitted.
    """

    id: str
    shape: Shape
    landmarks: Floats | None = field(repr=False)
    uncertainty: Floats = field(repr=False)
    scores: Floats = field(repr=False)
    size: float
    residual: float
    cuts: int


@dataclass(eq=False)
class Projection:
    """A model's version of a shape.

    Attributes:
        id: The case.
        shape: The result, in the shape's own frame and on the model's cells.
        scores: The weight of each mode, in standard deviations.
        encoding: The shape's own, as `Model.encode` gives it.
        hausdorff: The largest distance between the shape and the result.
        hd95: The 95th percentile of that distance.
        mean_distance: Its mean.
        missed_rays: How many rays found no boundary.
    """

    id: str
    shape: Shape
    scores: Floats = field(repr=False)
    encoding: Encoding = field(repr=False)
    hausdorff: float
    hd95: float
    mean_distance: float
    missed_rays: int


@dataclass(eq=False)
class Segmentation:
    """What was found in an image.

    Attributes:
        id: The case.
        mask: The voxels, of the kind and in the axis order that the image was given in; for a file, an
            `Image`. They are 1, or each part's label.
        shape: The boundary, in the image's world.
        uncertainty: For each vertex, the standard deviation of its distance from the true boundary.
            Profiles give none.
        status: "doubtful" if there are any doubts.
        quality: The predicted Dice, as a mean over the parts. With profiles, the share of the points that
            found their match.
        size: The volume or area; None if the object, or a part of it, lies mostly outside the image.
        part_sizes: The size of each part, by its label.
        part_qualities: The quality of each.
        part_statuses: The status of each. It is "absent" for a part that the image lacks, if the model
            allows that.
        doubts: The reason for each doubt.
        unit: The unit of the sizes, if the image declares one.
        seconds: The time of the search alone.
    """

    id: str
    mask: Any = field(repr=False)
    shape: Shape
    uncertainty: Floats | None = field(repr=False)
    status: Literal["ok", "doubtful"]
    quality: float
    size: float | None
    part_sizes: dict[int, float | None]
    part_qualities: dict[int, float]
    part_statuses: dict[int, Literal["ok", "doubtful", "absent"]]
    doubts: list[str]
    unit: str | None
    seconds: float


@dataclass(eq=False)
class Failure:
    """A case that failed while the others went on. `error` is what it would have raised on its own."""

    id: str
    error: Exception
    status: Literal["failed"] = "failed"


@dataclass(eq=False)
class Transfer:
    """The landmarks that templates gave a target.

    Attributes:
        id: The target.
        names: The landmarks' names in the templates, or else their numbers from 1.
        landmarks: A row for each, in the target's own frame.
        uncertainty: How far each is expected to be from its true place, as a root mean square.
        status: "doubtful" if there is a reason to look at the result.
        reflected: Whether the target is of the other hand than most of the templates.
        note: That, and the reasons for any doubt, in words.
    """

    id: str
    names: list[str] = field(repr=False)
    landmarks: Floats = field(repr=False)
    uncertainty: Floats = field(repr=False)
    status: Literal["ok", "doubtful"]
    reflected: bool
    note: str


@dataclass(eq=False)
class Transfers:
    """The results of `transfer`.

    Attributes:
        cases: Each target's, in order.
        check: With two templates or more, the error of each one's landmarks when the others place them.
    """

    cases: list[Transfer | Failure]
    check: dict[str, Floats] = field(repr=False)


@dataclass
class Measures:
    """How two shapes differ, in their own units.

    Attributes:
        hausdorff: The largest distance from either to the other.
        hd95: The larger of the two directed, area-weighted 95th percentiles.
        mean_distance: The mean of the two directed, area-weighted means.
        sizes: The volume or area of each.
        dice: The overlap, if both are masks.
        parts: With `parts=True`, the same for each label.
    """

    hausdorff: float
    hd95: float
    mean_distance: float
    sizes: list[float]
    dice: float | None
    parts: dict[int, Measures] = field(default_factory=dict)


@dataclass(repr=False)
class Scores:
    """Results measured against the truth. It prints as a table of the means.

    Attributes:
        rows: For each case and label its `id`, `label`, `dice`, `sizes` and `note`, and where both sides have
            the label its `hausdorff`, `hd95` and `mean_distance`. `pandas.DataFrame` takes them as they are.
        labels: For each label, the means of those, their `count`, and in how many one side is `missing`.
        mean: The same over the labels.
        text: The table of the means.
    """

    rows: list[dict[str, Any]]
    labels: list[dict[str, Any]]
    mean: dict[str, Any]
    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass
class Fidelity:
    """How closely a model's version of a shape follows it, or one part of it.

    Attributes:
        label: The part, or None for the whole shape.
        distance: The root mean square distance between the two. A tiny part may have none measured.
        size_ratio: The volume or area of the model's version, over the shape's.
        folded_share: The share of its cells that are folded over.
        mean_size_ratio: For a set of cases, the volume or area of the model's mean over theirs.
    """

    label: int | None
    distance: float | None
    size_ratio: float
    folded_share: float
    mean_size_ratio: float | None = None


@dataclass
class CaseReview:
    """How a model holds one of its training cases: a row of the command's NAME.cases.csv.

    Attributes:
        id: The case.
        index: Its place among the cases that were trained on.
        size: Its volume or area; 0 for bare landmarks.
        part_sizes: The same for each part, in the order of `Model.parts`.
        residual: The root mean square distance between it and its encoding.
        missed_rays: How many rays found no boundary.
        folded_cells: How many cells of its encoding are folded over.
        oddness: Its distance from the mean, over the root mean square for all cases.
        handles: The number of holes right through it.
        outlier: Whether it lies far from the other cases, by the rule of `shapefit stats`.
        mirrored: Whether it is of the rarer hand, and was modelled as it is.
        fidelity: How closely the model follows the whole of it, and then each part.
        cleaned: What was removed or repaired on reading.
        scores: The weight of each mode, in standard deviations.
    """

    id: str
    index: int
    size: float
    part_sizes: list[float]
    residual: float
    missed_rays: int
    folded_cells: int
    oddness: float
    handles: int
    outlier: bool
    mirrored: bool
    cleaned: str
    fidelity: list[Fidelity] = field(repr=False)
    scores: list[float] = field(repr=False)


class Review(list[CaseReview]):
    """The training cases of a model, worst first.

    Attributes:
        fidelity: How closely the model follows a median case: the whole, and then each part. Bare landmarks
            have none.
    """

    fidelity: list[Fidelity]


@dataclass(repr=False)
class Comparison:
    """How the kinds of model did on one data set.

    Attributes:
        text: What the command prints.
        summary: What it gives with --json: the settings, the verdict, and the means with their intervals.
        errors: Each case's errors, as in approximation.csv and fitted.csv, which `method` tells apart.
            `pandas.DataFrame` takes the list as it is.
    """

    text: str
    summary: dict[str, Any]
    errors: list[dict[str, Any]]

    @property
    def verdict(self) -> str:
        """Which model is better, in one sentence."""
        return str(self.summary["verdict"]["sentence"])

    def __repr__(self) -> str:
        return self.text
