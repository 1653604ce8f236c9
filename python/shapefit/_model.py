"""A model, and what it does."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native, _unpack
from ._arrays import floats
from ._data import Case, ImageLike, Shape, ShapeLike
from ._inputs import (
    Columns,
    Data,
    Images,
    any_shape,
    data_source,
    image_of,
    members,
    refuse_transposed,
    source,
)
from ._options import (
    At,
    Component,
    Drawing,
    Floats,
    Frame,
    Kind,
    Labels,
    Missing,
    Names,
    PointsAs,
    PointTable,
    Progress,
    Reading,
    Reflect,
    Run,
    Spacing,
    StrPath,
    Testing,
    choice,
    flag,
    kept,
    maybe_whole,
    names,
    point_table,
    reading,
    run,
    settings,
    whole,
)
from ._results import (
    Completion,
    Encoding,
    Failure,
    Projection,
    Review,
    Sample,
    Samples,
    Segmentation,
)
from ._statistics import Statistics, statistics

_ENCODED = ("features", "pose", "landmarks")


class Model:
    """A statistical shape model, from `build` or `load`. It never changes, so threads can share one.

    It pickles as its file does, with no copy of any case.

    Attributes:
        review: The training cases, worst first, if it is fresh from `build`.
    """

    review: Review | None

    def __init__(self, native: _native.Model, review: Review | None = None) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("a model comes from shapefit.build or shapefit.load")
        self._native, self.review = native, review

    @cached_property
    def _info(self) -> Any:
        return json.loads(self._native.info())

    @property
    def kind(self) -> Kind | Literal["linear"]:
        """Which kind of model it is."""
        kind: Kind | Literal["linear"] = self._info["model"]
        return kind

    @property
    def dimension(self) -> int:
        """2 or 3."""
        return int(self._info["dimension"])

    @property
    def cases(self) -> int:
        """The number of training cases."""
        return int(self._info["cases"])

    @property
    def modes(self) -> int:
        """The number of learned modes."""
        return int(self._info["modes"])

    @property
    def added_modes(self) -> int:
        """The number of smooth modes that `augment` added after them."""
        return int(self._info["added_modes"])

    @property
    def parts(self) -> list[int]:
        """The labels of the parts, if it has any."""
        return list(self._info["parts"])

    @property
    def part_names(self) -> dict[str, int]:
        """The label of each part that has a name."""
        return dict(self._info.get("part_names", {}))

    @property
    def labels(self) -> list[int | str]:
        """The labels that its cases were picked by, if any. Other masks are read by them too."""
        return list(self._info["labels"])

    @property
    def component(self) -> Component:
        """The pieces that its cases were picked by. Other shapes are read by them too."""
        component: Component = self._info["component"]
        return component

    @property
    def landmark_names(self) -> list[str]:
        """The names of its landmarks, in order, by which those of other files are matched. Empty if it has none."""
        return list(self._info.get("landmark_names", []))

    @property
    def unit(self) -> str | None:
        """The unit of its cases' coordinates, "mm" or "pixels", if their files stated one."""
        unit: str | None = self._info.get("unit")
        return unit

    @property
    def y_axis(self) -> str | None:
        """Whether y ran "up" or "down" in its cases' files, if they are 2D and their format says."""
        y_axis: str | None = self._info.get("y_axis")
        return y_axis

    @property
    def can_segment(self) -> bool:
        """Whether it has learned from images."""
        return bool(self._info["segments"])

    @cached_property
    def domain(self) -> str:
        """A name for its domain. Models that share it take each other's encodings, as after `rebuild`."""
        return hashlib.sha256(self._native.domain()).hexdigest()[:16]

    @property
    def mean(self) -> Shape:
        """The mean shape, at the cases' mean size. Each is a copy."""
        return _unpack.shape(*self._native.mean())

    @property
    def variances(self) -> Floats:
        """The variance along each learned mode, largest first."""
        return np.array(self._info["variances"], float)

    @property
    def total_variance(self) -> float:
        """The variance in all, dropped modes included."""
        return float(self._info["total_variance"])

    def save(self, path: StrPath) -> None:
        """Writes NAME.shapefit, whole or not at all."""
        self._native.save(os.fsdecode(path), run())

    def project(
        self,
        shape: ShapeLike | Case,
        modes: int | None = None,
        *,
        spacing: Spacing = None,
        frame: int | None = None,
        mirror: bool = False,
        reflect: Reflect | None = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        missing: Missing | None = None,
        pairs: PointTable = None,
    ) -> Projection:
        """Encodes a shape, projects its features onto the modes, and decodes them.

        Args:
            shape: A mask, a mesh, an outline or landmarks, or a file of one.
            modes: Use only so many, and not all that the model has, learned and added.
            mirror: Reflect the shape in world x for the model, and the result back.
            label: By default the model's `labels`, where a mask has more than one.
            component: By default the model's `component`, where there is more than one piece.

        The other arguments are as for `build`.
        """
        read = reading(
            spacing,
            label,
            component,
            points_as,
            mirror=mirror,
            reflect=reflect,
            frame=frame,
            missing=missing,
            pairs=pairs,
        )
        done = self._native.project(
            source([("shape", shape)], one=True), maybe_whole("modes", modes, 0), read, run()
        )
        return _unpack.projection(*_unpack.only(done), self.domain)

    def project_all(
        self,
        shapes: Data,
        modes: int | None = None,
        *,
        spacing: Spacing = None,
        frame: Frame = None,
        mirror: bool = False,
        reflect: Reflect | None = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        missing: Missing | None = None,
        pairs: PointTable = None,
        table: StrPath | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> list[Projection | Failure]:
        """Projects many shapes in parallel, given as for `build`. One that fails is warned of, and stops no other."""
        read = reading(
            spacing,
            label,
            component,
            points_as,
            table=table,
            mirror=mirror,
            reflect=reflect,
            frame=frame,
            missing=missing,
            pairs=pairs,
        )
        listed = data_source("shapes", shapes)
        done = self._native.project(listed, maybe_whole("modes", modes, 0), read, run(threads, progress))
        return [_unpack.failure(*case) or _unpack.projection(*case, self.domain) for case in done]

    @overload
    def sample(
        self, count: int | None = None, *, weights: None = None, modes: int | None = None, seed: int = 0
    ) -> Samples: ...
    @overload
    def sample(self, *, weights: ArrayLike) -> Sample: ...
    def sample(
        self,
        count: int | None = None,
        *,
        weights: ArrayLike | None = None,
        modes: int | None = None,
        seed: int = 0,
    ) -> Samples | Sample:
        """Random shapes, or the one shape with given weights.

        Args:
            count: How many to draw, by default 10.
            weights: Or else the weights of the first modes, in standard deviations.
            modes: Vary so many modes, and not just all the learned ones. A larger number takes in added modes.
            seed: The same seed gives the same shapes.
        """
        if weights is not None:
            given = floats("weights", weights).copy()
            if count is not None or modes is not None or given.ndim != 1:
                raise ValueError("weights are one list of numbers, and take no count and no modes")
            shape = _unpack.shape(*self._native.instance(given, run()))
            return Sample(shape.points, shape.cells, shape.labels, weights=given)
        number, modes = whole("count", 10 if count is None else count, 1), maybe_whole("modes", modes, 1)
        drawn, points = self._native.sample(number, modes, whole("seed", seed, 0, 2**64 - 1), run())
        mean = self.mean
        return Samples(points, drawn, mean.cells, mean.labels)

    def complete(
        self,
        partial: ShapeLike | Case | None = None,
        *,
        landmarks: StrPath | ArrayLike | None = None,
        spacing: Spacing = None,
        frame: int | None = None,
        mirror: bool = False,
        reflect: Reflect | None = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        pairs: PointTable = None,
    ) -> Completion:
        """Infers the whole of a shape, with its uncertainty, from a part of it, from landmarks, or from both.

        Args:
            partial: An open mesh, a cut mask, points on the boundary (in 2D, in their order along it), or
                landmarks.
            landmarks: In the order of the training cases' own, with NaN for each that is missing.

        The other arguments are as for `project`.

        Raises:
            ValueError: If there is too little to go by, or it is no part of such a shape.
        """
        if partial is None:
            if landmarks is None:
                raise TypeError("complete needs a partial shape, landmarks, or both")
            partial, points_as = landmarks, "landmarks"
        elif landmarks is not None:
            partial = dataclasses.replace(
                partial if isinstance(partial, Case) else Case(partial), landmarks=landmarks
            )
        read = reading(
            spacing, label, component, points_as, mirror=mirror, reflect=reflect, frame=frame, pairs=pairs
        )
        done = self._native.complete(source([("partial", partial)], one=True), read, run())
        return _unpack.completion(*_unpack.only(done))

    def complete_all(
        self,
        partials: Data,
        *,
        spacing: Spacing = None,
        frame: Frame = None,
        mirror: bool = False,
        reflect: Reflect | None = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        pairs: PointTable = None,
        table: StrPath | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> list[Completion | Failure]:
        """Completes many shapes in parallel, or those of them that are marked `partial`, if any are.

        One that fails is warned of, and stops no other.
        """
        read = reading(
            spacing,
            label,
            component,
            points_as,
            table=table,
            mirror=mirror,
            reflect=reflect,
            frame=frame,
            pairs=pairs,
        )
        done = self._native.complete(data_source("partials", partials), read, run(threads, progress))
        return [_unpack.failure(*case) or _unpack.completion(*case) for case in done]

    def segment(
        self,
        image: ImageLike | Case,
        *,
        spacing: Spacing = None,
        frame: int | None = None,
        start: ShapeLike | None = None,
        mirror: bool = False,
        inside_hull: bool = False,
        threads: int | None = None,
    ) -> Segmentation:
        """Finds the modelled object in an image.

        Args:
            image: A file, an array, an `Image`, or a SimpleITK or nibabel image.
            spacing: The voxel size of a bare array or a picture, in an array's order: z, y, x.
            frame: The frame to take of a film or a 4D image, counted from 1.
            start: Start in the pose of this shape, and not wherever the object is found.
            mirror: Reflect the image in world x for the model, and the results back.
            inside_hull: Hold a DDM within the range of displacements that is expected of its training cases.
            threads: By default one a core.

        Raises:
            ValueError: If the model cannot segment, or there is no result, as in a blank image.
        """
        read = reading(spacing, mirror=mirror, frame=frame)
        done = self._search([("image", image)], True, start, inside_hull, read, run(threads))
        return _unpack.segmentation(*_unpack.only(done), image_of(image), self.parts)

    def segment_all(
        self,
        images: Images,
        *,
        spacing: Spacing = None,
        frame: Frame = None,
        start: ShapeLike | None = None,
        mirror: bool = False,
        inside_hull: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> list[Segmentation | Failure]:
        """Segments a folder, a manifest, a list or a dict of images in parallel.

        One that fails is warned of, and stops no other.
        """
        cases, read = members("images", images, "image"), reading(spacing, mirror=mirror, frame=frame)
        done = self._search(cases, False, start, inside_hull, read, run(threads, progress))
        # Only paths can stand for more cases than one each.
        given = [image_of(case) for _, case in cases] if len(cases) == len(done) else [None] * len(done)
        return [
            _unpack.failure(*case) or _unpack.segmentation(*case, one, self.parts)
            for case, one in zip(done, given, strict=True)
        ]

    def _search(
        self, cases: list[tuple[str, Any]], one: bool, start: Any, inside_hull: bool, read: Reading, how: Run
    ) -> list[tuple[str, Any]]:
        if start is not None:
            for _, case in cases:
                refuse_transposed("start", start, image_of(case))
            start = any_shape("start", start)
        listed = source(cases, images=True, one=one)
        return self._native.segment(listed, start, flag("inside_hull", inside_hull), read, how)

    def stats(
        self,
        data: Data,
        output: StrPath | None = None,
        *,
        columns: Columns | None = None,
        by: str | None = None,
        covariates: Names = (),
        groups: Names = (),
        categorical: Names = (),
        numeric: Names = (),
        compare: Literal["between", "within"] | None = None,
        map_fit: Literal["plain", "resistant"] = "plain",
        formula: str | None = None,
        at: At = (),
        symmetry: bool = False,
        classify: bool = False,
        modes: int | None = None,
        pls: Names = (),
        pairs: PointTable = None,
        missing: Missing | None = None,
        links: PointTable = None,
        template: StrPath | None = None,
        view: Names = (),
        up: str | None = None,
        figure_width: float | None = None,
        augment: bool = False,
        permutations: int = 9999,
        spacing: Spacing = None,
        frame: Frame = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        table: StrPath | None = None,
        subject: str | None = None,
        reflect: Reflect | None = None,
        pool: bool = False,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Statistics:
        """Reports the cases' scores and outliers, and tests whether shape and size depend on a trait.

        Args:
            data: The cases. This and the arguments that are not listed here are as for `build`.
            output: A folder for report.html, its figures and its tables. Without one, nothing is written.
            columns: For a list or an array of cases, their traits: a dict of lists, or a data frame, in their order.
            by: The column of the trait: groups, a number, or "size" for allometry.
            covariates: The columns to adjust for.
            groups: Compare only these groups, and measure from the first.
            categorical: The columns whose numbers are the names of groups.
            numeric: The columns that are numbers, though they have only two values.
            compare: Compare subjects with each other, or each one's own cases. By default, where the trait varies.
            map_fit: Align for the map by all points alike, or mostly by those that vary least.
            formula: The terms of a linear model, as in R, such as "size + species * site".
            at: The values of those at which to give the fitted shape, such as {"age": 10}, or a list of such. By
                default each group, and each number's ends.
            symmetry: Analyse the symmetry of one object, or of the matching sides that a column `side` names.
            classify: Classify left-out subjects into the groups of `by` or `formula`, by canonical variates.
            modes: Classify by so many principal components. By default one for three subjects, up to 50.
            pls: The block of columns to relate shape to, by partial least squares.
            pairs: By default the model's, as are `links` and `template`.
            view: The sides that figures see shapes from: "anterior", "posterior", "left", "right", "superior",
                "inferior", or "+x", "-x" and so on. "dorsal=+z" gives one a caption.
            up: The side that is at the top.
            figure_width: The width of every figure in print, in millimetres.
            augment: Also give the scores on the model's added modes.
            permutations: The least p is 1 / (permutations + 1).
            seed: Of the permutations.
        """
        testing = Testing(
            None if by is None else choice("by", by),
            names("covariates", covariates),
            names("groups", groups),
            names("categorical", categorical),
            names("numeric", numeric),
            None if compare is None else choice("compare", compare),
            choice("map_fit", map_fit),
            flag("augment", augment),
            whole("permutations", permutations, 19, 1_000_000),
            whole("seed", seed, 0, 2**64 - 1),
            None if formula is None else choice("formula", formula),
            settings(at),
            flag("symmetry", symmetry),
            flag("classify", classify),
            maybe_whole("modes", modes, 1),
            names("pls", pls),
        )
        reads_columns = formula is not None or testing.pls
        if by is None and any([*testing[1 : 3 if reads_columns else 5], compare]):
            raise ValueError("covariates, groups, categorical, numeric and compare need a trait in by")
        drawing = Drawing(
            point_table("links", links),
            None if template is None else os.fsdecode(template),
            names("view", view),
            None if up is None else choice("up", up),
            figure_width,
        )
        read = reading(
            spacing,
            label,
            component,
            points_as,
            table=table,
            subject=subject,
            reflect=reflect,
            pool=pool,
            frame=frame,
            missing=missing,
            pairs=pairs,
        )
        folder = None if output is None else os.fsdecode(output)
        text, summary, arrays = self._native.stats(
            data_source("data", data, columns=columns), folder, testing, drawing, read, run(threads, progress)
        )
        return statistics(text.rstrip(), json.loads(summary), arrays, self.mean)

    def encode(
        self,
        shape: ShapeLike | Case,
        *,
        spacing: Spacing = None,
        mirror: bool = False,
        reflect: Reflect | None = None,
        label: Labels = None,
        component: Component | None = None,
        points_as: PointsAs | None = None,
        missing: Missing | None = None,
        pairs: PointTable = None,
    ) -> Encoding:
        """The features and the pose of a shape, for `rebuild` and `scores`. The arguments are as for `project`."""
        read = reading(
            spacing, label, component, points_as, mirror=mirror, reflect=reflect, missing=missing, pairs=pairs
        )
        arrays = self._native.encode(source([("shape", shape)], one=True), read, run())
        return _unpack.encoding(arrays, self.domain)

    def scores(self, encoding: Encoding, modes: int | None = None) -> Floats:
        """The weight of each mode, in standard deviations, for an encoding on this model's domain.

        Added modes have one only if `modes` asks for so many.
        """
        return self._native.scores(self._arrays(encoding)[0], maybe_whole("modes", modes, 0), run())

    def rebuild(
        self, encodings: Iterable[Encoding], *, modes: int | None = None, variance: float | None = None
    ) -> Model:
        """The model, on the same domain, of the cases that this one encoded.

        So a sample can fix the domain, and a cohort be encoded on many machines. The new model does all but
        segment, and has no added modes. `modes` and `variance` are as for `build`.
        """
        return Model(self._native.rebuild(list(map(self._arrays, encodings)), kept(modes, variance), run()))

    def _arrays(self, encoding: Encoding) -> tuple[Floats, Floats, Floats]:
        if not isinstance(encoding, Encoding):
            raise TypeError(f"an Encoding from encode or project is needed, not a {type(encoding).__name__}")
        if encoding.domain != self.domain:
            raise ValueError("an encoding was made on another model's domain; encode its shape with this one")
        features, pose, landmarks = (floats(name, getattr(encoding, name)) for name in _ENCODED)
        if features.ndim != 1 or pose.ndim != 2:
            raise ValueError("an encoding has a list of features, and a matrix for its pose")
        return features, pose, landmarks.reshape(-1, self.dimension)

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
        return _from_bytes, (self._native.to_bytes(run()),)

    def __repr__(self) -> str:
        sizes = f"{self._info['points']} points, {self.modes} modes, {self.cases} cases"
        return f"<Model: {self.kind} in {self.dimension}D, {sizes}{', segments' * self.can_segment}>"


def _from_bytes(data: bytes) -> Model:
    return Model(_native.Model.from_bytes(data, run()))
