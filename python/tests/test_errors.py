"""Bad input raises an ordinary exception that names the cause."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from organs import FROZEN, landmarks, outline, picture, scan

import shapefit
from shapefit import Case, Image, Shape

build: Any = shapefit.build
measure: Any = shapefit.measure
POINTS = landmarks()
CUBE = np.ones((5, 5, 5), np.uint8)


def encoding(model: shapefit.Model, **changes: Any) -> shapefit.Encoding:
    return replace(model.encode(outline(0)), **changes)


def another_model() -> shapefit.Model:
    """It has as many features as `flat`."""
    return shapefit.build([outline(case) for case in range(7, 10)], "ddm", points=50)


REFUSALS: list[tuple[Callable[[Any], object], type[Exception], str]] = [
    (lambda _: build("gone"), FileNotFoundError, "gone"),
    (lambda _: build(["a.ply", "b.ply"]), FileNotFoundError, "(?s)a.ply.*b.ply"),
    (lambda _: shapefit.load("gone.shapefit"), FileNotFoundError, "gone.shapefit"),
    (lambda _: shapefit.load(__file__), ValueError, "not a model file"),
    (lambda model: model.save(f"{__file__}/m"), OSError, "cannot be written"),
    (lambda model: model.project("gone.ply"), FileNotFoundError, "gone.ply"),
    (lambda _: build(3), TypeError, "data must be"),
    (lambda _: build([]), ValueError, "no cases"),
    (lambda _: build([None, None]), TypeError, r"data\[0\] is a NoneType"),
    (lambda _: build(POINTS[:1]), ValueError, "at least two"),
    (lambda _: build(POINTS, "pca"), ValueError, "model: unknown choice"),
    (lambda _: build(POINTS, "ddm"), ValueError, "only a PDM"),
    (lambda _: build(POINTS, align=None), TypeError, "align"),
    (lambda _: build(POINTS, modes=-1), ValueError, "modes must be at least 1"),
    (lambda _: build(POINTS, modes=0.95), TypeError, "modes must be a whole number"),
    (lambda _: build(POINTS, modes=2, variance=0.5), ValueError, "not both"),
    (lambda _: build(POINTS, variance=95), ValueError, "share"),
    (lambda _: build(POINTS, threads=0), ValueError, "threads"),
    (lambda _: build(POINTS, parts="no"), TypeError, "True or False"),
    (lambda _: build(POINTS, appearance="profile"), ValueError, "appearance= needs an image"),
    (lambda _: build(POINTS, images=[CUBE]), ValueError, "12 shapes, but 1 images"),
    (lambda _: build([*POINTS, POINTS[0, :5]]), ValueError, r"data\[12\]: it has 5 landmarks"),
    (
        lambda _: build(np.where(POINTS == POINTS[3, 1, 0], np.nan, POINTS)),
        ValueError,
        r"data\[3\]: point 2 is NaN",
    ),
    (lambda _: build([CUBE, 0 * CUBE, 0.5 * CUBE]), ValueError, r"(?s)data\[1\].*empty.*data\[2\].*whole"),
    (lambda _: build([CUBE, picture(0), CUBE]), ValueError, r"data\[1\]: it is 2D"),
    (lambda _: measure(CUBE, CUBE, spacing=(1, 0, 1)), ValueError, "spacing"),
    (lambda _: measure(CUBE, CUBE, spacing=(1, 2)), ValueError, "three sizes"),
    (lambda _: measure(CUBE, CUBE, label=2), ValueError, "no label 2"),
    (lambda _: measure(CUBE, CUBE * 1j), TypeError, "complex"),
    (lambda _: measure(CUBE, CUBE[:0]), ValueError, "second: its size"),
    (lambda _: measure(CUBE, np.ones((4, 4, 4, 4))), ValueError, "2 or 3 axes"),
    (lambda _: measure(CUBE, sitk.Image([4, 4, 4, 4], sitk.sitkUInt8)), ValueError, "4D image"),
    (lambda _: measure(CUBE, sitk.Image([4, 4, 4], sitk.sitkVectorFloat32)), ValueError, "3 values a voxel"),
    (lambda _: measure(CUBE, nib.Nifti1Image(np.ones((4, 4, 4, 2)), np.eye(4))), ValueError, "4D image"),
    (lambda _: measure(CUBE, nib.Nifti1Image(CUBE, np.eye(4))), TypeError, "both as nibabel"),
    (lambda _: measure(CUBE, SimpleNamespace(affine=np.eye(4))), TypeError, "shapefit.Image"),
    (lambda _: measure(CUBE, np.ma.masked_equal(CUBE, 1)), TypeError, "masked"),
    (lambda _: measure(CUBE, Image(CUBE, affine=np.diag([1, 0, 1, 1]))), ValueError, "not invertible"),
    (lambda _: measure(CUBE, (POINTS[0], [[0, 1, 7]])), ValueError, "no vertex 7"),
    (lambda _: measure(CUBE, (POINTS[0], [[0, 1, -1]])), ValueError, "cannot hold -1"),
    (lambda _: measure(CUBE, (POINTS[0], [[0, 1, 2, 3]])), ValueError, r"\(m, 3\)"),
    (lambda model: model.project(Shape(outline(0), np.array([[0, 99]]))), ValueError, "closed outlines"),
    (lambda model: model.project(np.empty((0, 2))), ValueError, "no points"),
    (lambda model: model.project(POINTS), ValueError, "many specimens"),
    (lambda model: model.project(CUBE), ValueError, "it is 3D"),
    (lambda model: model.project(Case(id="a")), ValueError, "no shape"),
    (lambda model: model.segment(picture(0)), ValueError, "cannot segment"),
    (lambda model: model.scores([1.0]), TypeError, "an Encoding"),
    (
        lambda model: model.scores(encoding(model, features=[0])),
        ValueError,
        "1 features, and the model has 50",
    ),
    (lambda model: model.rebuild([encoding(model)]), ValueError, "at least two"),
    (lambda model: model.rebuild([encoding(model, features=[np.nan] * 50)] * 2), ValueError, "NaN"),
    (lambda model: model.rebuild([encoding(model, pose=np.zeros((3, 3)))] * 2), ValueError, "no pose may"),
    (lambda model: model.scores(encoding(another_model())), ValueError, "another model's domain"),
    (lambda model: model.rebuild([encoding(model), encoding(another_model())]), ValueError, "another model"),
    (lambda model: model.sample(10**9), ValueError, "samples at once"),
    (lambda model: model.sample(weights=[0] * 9), ValueError, "cannot take 9 weights"),
    (lambda model: model.sample(weights=[np.nan]), ValueError, "weight 1 is NaN"),
    (lambda model: model.sample(2, weights=[1]), ValueError, "no count"),
    (lambda model: model.complete(), TypeError, "needs a partial shape"),
    (lambda model: model.complete(landmarks=outline(0)[:3]), ValueError, "built without any"),
]


@pytest.mark.parametrize(("call", "kind", "cause"), REFUSALS, ids=[refusal[2] for refusal in REFUSALS])
def test_refusal(
    flat: shapefit.Model, call: Callable[[Any], object], kind: type[Exception], cause: str
) -> None:
    with pytest.raises(kind, match=cause):
        call(flat)


def test_one_case_is_not_a_data_set(model: shapefit.Model, folder: Path) -> None:
    with pytest.raises(ValueError, match="holds 6 cases.*project_all"):
        model.project(folder)


def test_a_failed_case_loses_no_other(model: shapefit.Model) -> None:
    image = scan(9)[1]
    with pytest.warns(shapefit.Note, match="Case (blank|gone) failed"):
        blank, good, gone = model.segment_all({"blank": image * 0, "good": image, "gone": "gone.nii"})
    assert isinstance(blank, shapefit.Failure) and type(blank.error) is ValueError
    assert isinstance(gone, shapefit.Failure) and type(gone.error) is FileNotFoundError
    assert isinstance(good, shapefit.Segmentation) and good.mask.IsSameImageGeometryAs(image)
    assert [case.status for case in (blank, good, gone)] == ["failed", "ok", "failed"]


def test_an_absurd_spacing_is_no_panic() -> None:
    with pytest.raises(ValueError, match="outside the image"):
        shapefit.load(FROZEN / "space-learned.shapefit").segment(np.indices((9, 9, 9)).sum(0), spacing=1e-20)


def test_a_report_never_replaces_an_input(tmp_path: Path) -> None:
    files = [tmp_path / f"{name}.csv" for name in ("a", "b", "c", "summary")]
    for case, file in enumerate(files):
        np.savetxt(file, outline(case), delimiter=",")
    with pytest.raises(ValueError, match="would be overwritten"):
        shapefit.compare(files, tmp_path)
