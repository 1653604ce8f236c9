"""The functions that need no model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from . import _native, _unpack
from ._data import Case, Channels, ImageLike, ShapeLike
from ._images import is_path
from ._inputs import Data, Source, data_source, members, refuse_transposed, shape_of, shape_row
from ._model import Model
from ._options import (
    Align,
    Appearance,
    Component,
    Correspondence,
    Frame,
    Kind,
    Labels,
    Missing,
    PointsAs,
    PointTable,
    Progress,
    Reflect,
    Slide,
    Spacing,
    StrPath,
    building,
    choice,
    kept,
    landmarks,
    names,
    reading,
    run,
    whole,
)
from ._results import Comparison, Measures, Scores, Transfer, Transfers


def build(
    data: Data,
    model: Kind | Literal["auto"] = "auto",
    *,
    images: Iterable[ImageLike] | Mapping[str, ImageLike] | None = None,
    spacing: Spacing = None,
    frame: Frame = None,
    modes: int | None = None,
    variance: float | None = None,
    augment: bool = False,
    points: int | None = None,
    align: Align = "similarity",
    correspondence: Correspondence = "auto",
    appearance: Appearance | None = None,
    template: StrPath | None = None,
    outer: bool = False,
    sliders: PointTable = None,
    surface_points: PointTable = None,
    slide: Slide | None = None,
    recentre: bool = False,
    pairs: PointTable = None,
    links: PointTable = None,
    missing: Missing | None = None,
    parts: bool = False,
    allow_absent: bool = False,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
    table: StrPath | None = None,
    subject: str | None = None,
    reflect: Reflect | None = None,
    pool: bool = False,
    export: StrPath | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Builds a shape model. If every case has an image, the model also learns to segment.

    Cases marked `partial` are left out, and `Model.complete_all` takes them.

    Args:
        data: A folder, a manifest or a file of many specimens; a list of shapes or of `Case`s; a dict of
            them by id; or an array whose first axis is the cases, such as (cases, landmarks, 3).
        model: The kind. "auto" is the simplest that is sound for these shapes.
        images: The image of each of a list of shapes.
        spacing: The voxel size of bare arrays and pictures, in an array's order: z, y, x.
        frame: The frame to take of films and 4D images, counted from 1, or "all" for each as a case of one subject.
        modes: Keep this many modes. By default all, up to 300.
        variance: Keep the fewest modes that hold this share of the variance.
        augment: Add smooth modes after the learned ones, for at least 100 in all, or `modes` if that is more.
            `project`, `complete` and `segment` use them.
        points: The number of points. By default, as the shapes' detail needs.
        align: What counts as position rather than shape.
        correspondence: Whether a PDM uses the shapes' own points, or finds its own by registration.
        appearance: What to learn from the images. By default "learned", if every case has one.
        template: A file of the shape whose points and triangles the model takes, or that figures draw bare
            landmarks on.
        outer: Model only the outer surface: close cavities, and the narrow ways into them.
        sliders: The semilandmarks of curves, as rows of (before, slide, after). Each table of landmarks is a CSV
            file or its rows, and a point in it is a name, or a number **counted from 1**.
        surface_points: The semilandmarks of surfaces.
        slide: What sliding makes least: by default the bending energy, or else the Procrustes distance. With
            "none", no point moves.
        recentre: Centre each specimen on its points after they slid, and not as they were placed.
        pairs: The landmarks that mirror each other, which change places in a mirrored case.
        links: The landmarks that figures join by a line.
        missing: With "estimate", specimens that lack landmarks take part. In an array, such a point is NaN.
        parts: Keep each label as a part of its own, instead of merging them.
        allow_absent: Let a case lack some of the parts. `segment` then leaves out a part that an image lacks.
        label: The labels that make up a mask's object, by number or by name. By default, all.
        component: Which pieces of a mask or mesh to use. Left is the patient's. By default, all.
        points_as: What points stand for. By default, what they look like.
        table: A CSV file of more manifest columns, joined on `id`.
        subject: The column that says whose each case is, if it is not `subject`.
        reflect: For a set of left and right shapes: "auto" reflects those of the rarer hand, and "none" takes
            them as they are.
        pool: Allow cases that look like two kinds of object in one model.
        export: A folder for every case in correspondence: shapes, ShapeWorks particles and scores.
        seed: Of the learning.
        threads: By default one a core. Results do not depend on it.
        progress: Called now and then with the stage, the steps done and the steps in all.

    Raises:
        FileNotFoundError: If files are missing.
        ValueError: If the data or the options cannot be used, or the model does not follow the cases. Every
            bad case is named.
    """
    tables = landmarks(sliders, surface_points, slide, recentre, links)
    native, rows = _native.build(
        data_source("data", data, images),
        choice("model", model),
        None if export is None else os.fsdecode(export),
        kept(modes, variance),
        building(
            points, align, correspondence, appearance, template, outer, augment, seed, tables, allow_absent
        ),
        reading(
            spacing,
            label,
            component,
            points_as,
            parts=parts,
            table=table,
            subject=subject,
            reflect=reflect,
            pool=pool,
            frame=frame,
            missing=missing,
            pairs=pairs,
        ),
        run(threads, progress),
    )
    return Model(native, _unpack.review(*json.loads(rows)))


def load(path: StrPath) -> Model:
    """Reads a model that `Model.save` or the command wrote, or one of Scalismo. No code in the file is run."""
    return Model(_native.load(os.fsdecode(path), run()))


def compare(
    data: Data,
    output: StrPath | None = None,
    *,
    test: Data | None = None,
    folds: int | Literal["loo"] | None = None,
    models: Kind | Iterable[Kind] = (),
    augment: bool = False,
    images: Iterable[ImageLike] | Mapping[str, ImageLike] | None = None,
    spacing: Spacing = None,
    frame: Frame = None,
    points: int | None = None,
    align: Align = "similarity",
    correspondence: Correspondence = "auto",
    appearance: Appearance | None = None,
    template: StrPath | None = None,
    outer: bool = False,
    sliders: PointTable = None,
    surface_points: PointTable = None,
    slide: Slide | None = None,
    recentre: bool = False,
    pairs: PointTable = None,
    links: PointTable = None,
    missing: Missing | None = None,
    parts: bool = False,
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
) -> Comparison:
    """Measures how well each kind of model approximates unseen shapes, and with images, segments them.

    Args:
        data: The cases. This and the arguments that are not listed here are as for `build`.
        output: A folder for report.html, its plots and its tables. Without one, nothing is written.
        test: Train on all of `data`, and test on these cases.
        folds: Or else cross-validate in so many folds, by default five, or leave one subject out.
        models: The kinds to compare. By default, all that suit the data.
        augment: Also measure the first kind with smooth modes added, at up to 100 modes.
        seed: Of the folds, the bootstrap and the learning.
    """
    if test is not None and folds is not None:
        raise ValueError("give test or folds, not both")
    tables = landmarks(sliders, surface_points, slide, recentre, links)
    text, results = _native.compare(
        (data_source("data", data, images), None if test is None else data_source("test", test)),
        None if output is None else os.fsdecode(output),
        folds if folds is None or isinstance(folds, str) else str(whole("folds", folds, 2)),
        names("models", models),
        building(points, align, correspondence, appearance, template, outer, augment, seed, tables),
        reading(
            spacing,
            label,
            component,
            points_as,
            parts=parts,
            table=table,
            subject=subject,
            reflect=reflect,
            pool=pool,
            frame=frame,
            missing=missing,
            pairs=pairs,
        ),
        run(threads, progress),
    )
    return Comparison(text.rstrip(), **json.loads(results))


def measure(
    first: ShapeLike | Case,
    second: ShapeLike | Case,
    *,
    spacing: Spacing = None,
    frame: int | None = None,
    parts: bool = False,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
) -> Measures:
    """Measures the distances between two shapes where they lie, and the overlap of two masks.

    A bare array takes the grid of the other mask, if that has one and as many voxels. The options are as
    for `build`.
    """
    refuse_transposed("measure", shape_of(first), shape_of(second))
    measures = _native.measure(
        Source([shape_row("first", first)], []),
        Source([shape_row("second", second)], []),
        reading(spacing, label, component, points_as, parts=parts, frame=frame),
        run(),
    )
    found = Measures(*measures[0][1])
    for part, numbers in measures[1:]:
        found.parts[part] = Measures(*numbers)
    return found


def measure_all(
    results: Data,
    truth: Data,
    output: StrPath | None = None,
    *,
    spacing: Spacing = None,
    frame: Frame = None,
    parts: bool = False,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Measures each result against the true shape of the same id, and with `parts` each label by itself.

    A case with no result, and a label that one side lacks, have a Dice of 0. Lists in memory are paired by
    their order. `output` is a CSV file for the rows, and the other options are as for `build`.
    """
    text, scores = _native.measure_all(
        data_source("case", results),
        data_source("case", truth),
        None if output is None else os.fsdecode(output),
        reading(spacing, label, component, points_as, parts=parts, frame=frame),
        run(threads, progress),
    )
    return Scores(text=text, **json.loads(scores))


def transfer(
    templates: Data,
    targets: Data,
    output: StrPath | None = None,
    *,
    spacing: Spacing = None,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
    reflect: Reflect | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Transfers:
    """Carries landmarks from a few templates to other shapes, in any pose and size and of either hand.

    A target that fails is warned of, and stops no other. The options that are not listed are as for `build`.

    Args:
        templates: A manifest with `shape` and `landmarks`, or `Case`s that have both.
        targets: Meshes, masks, outlines, curves or point clouds, given as the data of `build` is.
        output: A folder for the command's files. Without one, nothing is written.
        reflect: "none" never reflects the templates for a target of the other hand.
    """
    done, check = _native.transfer(
        data_source("templates", templates),
        data_source("targets", targets),
        None if output is None else os.fsdecode(output),
        reading(spacing, label, component, points_as, reflect=reflect),
        run(threads, progress),
    )
    return Transfers([_unpack.failure(id, found) or Transfer(id, *found) for id, found in done], dict(check))


def convert(
    source: StrPath,
    output: StrPath,
    *,
    like: StrPath | None = None,
    spacing: Spacing = None,
    frame: int | None = None,
    parts: bool = False,
    label: Labels = None,
    component: Component | None = None,
    points_as: PointsAs | None = None,
) -> list[Path]:
    """Writes an image, a shape or a model in the format that `output` names, and returns the files.

    `like` is the image whose grid a mask is written on, or the series that a SEG or an RTSTRUCT refers to. The
    other options are as for `build`.
    """
    read = reading(spacing, label, component, points_as, parts=parts, frame=frame)
    grid = None if like is None else os.fsdecode(like)
    return _native.convert(os.fsdecode(source), os.fsdecode(output), grid, read, run())


def list_cases(data: StrPath | Iterable[StrPath], *, table: StrPath | None = None) -> list[Case]:
    """The cases in folders, manifests or files, not yet read: to pick from, or to hand to other processes."""
    return _listed(data, False, table)


def list_images(data: StrPath | Iterable[StrPath], *, table: StrPath | None = None) -> list[Case]:
    """The same for images to segment, which need no shapes."""
    return _listed(data, True, table)


def _listed(data: Any, images: bool, table: StrPath | None) -> list[Case]:
    paths = [path for _, path in members("data", data, "shape")]
    if not all(map(is_path, paths)):
        raise TypeError("only paths can be listed")
    joined = None if table is None else os.fsdecode(table)
    rows = _native.list_cases([os.fsdecode(path) for path in paths], images, joined, run()) if paths else []
    return [
        Case(
            None if images else shape,
            _image_of(files),
            landmarks=marks,
            start=start,
            id=cells.pop("id"),
            specimen=at,
            columns=cells,
        )
        for shape, at, files, (marks, start), cells in rows
    ]


def _image_of(files: list[tuple[str, Path]]) -> ImageLike | None:
    if files and files[0][0]:
        return Channels(**dict(files))
    paths = [path for _, path in files]
    return Channels(*paths) if len(paths) > 1 else next(iter(paths), None)
