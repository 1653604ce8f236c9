"""What is in memory gives the result of the same data in a file."""

import pickle
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from organs import CASES, SPACING, assert_same, greys, landmarks, outline, picture, scan

import shapefit
from shapefit import Case, Image, Shape


def test_simpleitk_images_build_the_model_of_their_files(tmp_path: Path) -> None:
    masks, images = zip(*map(scan, range(CASES)), strict=True)
    for at, image in enumerate(masks + images):
        sitk.WriteImage(image, tmp_path / f"{at:02}.mha")
    files = sorted(tmp_path.iterdir())
    options: Any = {"model": "ddm", "points": 100, "appearance": "profile"}
    expected = shapefit.build(files[:CASES], images=files[CASES:], **options)
    found = shapefit.build(masks, images=images, **options)
    assert found.can_segment and pickle.dumps(found) == pickle.dumps(expected)


def test_nibabel_images_build_the_model_of_their_files(model: shapefit.Model, folder: Path) -> None:
    masks, images = (
        [nib.load(file) for file in sorted((folder / kind).iterdir())] for kind in ("labels", "images")
    )
    found = shapefit.build(masks, "ddm", images=images, points=200, appearance="profile")
    assert pickle.dumps(found) == pickle.dumps(model)


def test_every_kind_of_image_puts_the_organ_in_the_same_place(folder: Path, tmp_path: Path) -> None:
    file = folder / "labels" / "0.nii.gz"
    loaded: Any = nib.load(file)
    array = np.asarray(loaded.dataobj)
    in_metres = nib.Nifti2Image(array, np.diag([1e-3, 1e-3, 1e-3, 1]) @ loaded.affine)
    in_metres.header.set_xyzt_units("meter")
    nib.save(nib.MGHImage(array, loaded.affine), tmp_path / "a.mgz")
    for same in (
        sitk.ReadImage(file),
        sitk.DICOMOrient(sitk.ReadImage(file), "SAR"),
        nib.as_closest_canonical(loaded),
        nib.Nifti1Image(array[..., None] * 1.0, loaded.affine),
        nib.load(tmp_path / "a.mgz"),
        in_metres,
        Image(array, affine=np.diag([-1, -1, 1, 1]) @ loaded.affine),
    ):
        found = shapefit.measure(file, same)
        assert found.dice == pytest.approx(1) and found.mean_distance < 0.01
        assert found.sizes[0] == pytest.approx(found.sizes[1], rel=1e-3)


def test_a_mask_comes_back_as_its_image_was_given(model: shapefit.Model, tmp_path: Path) -> None:
    truth, image = scan(9)
    sitk.WriteImage(image, tmp_path / "a.nii.gz")
    # Floats in a file of integers have a slope and an intercept.
    loaded: Any = nib.load(tmp_path / "a.nii.gz")
    nib.save(nib.Nifti1Image(loaded.get_fdata() * 0.37 + 9, loaded.affine, dtype="int16"), tmp_path / "b.nii")
    scaled: Any = nib.load(tmp_path / "b.nii")
    assert scaled.dataobj.slope != 1

    expected = model.segment(tmp_path / "b.nii")
    assert isinstance(expected.mask, Image) and shapefit.measure(expected.mask, truth).dice > 0.93
    found = model.segment(scaled)
    assert_same(found.shape, expected.shape)
    assert isinstance(found.mask, nib.Nifti1Image) and found.mask.get_data_dtype() == np.uint8
    np.testing.assert_array_equal(found.mask.affine, scaled.affine)
    np.testing.assert_array_equal(found.mask.get_fdata().T, expected.mask)

    found = model.segment(image)
    assert_same(found.shape, expected.shape, 0.01)
    assert found.mask.IsSameImageGeometryAs(image)
    assert np.sum(sitk.GetArrayFromImage(found.mask) != expected.mask.array) < 5

    expected.mask.save(tmp_path / "mask.nrrd")
    assert sitk.ReadImage(tmp_path / "mask.nrrd").IsSameImageGeometryAs(image, 1e-4, 1e-4)


def test_bare_arrays_are_z_y_x_and_so_is_their_spacing(model: shapefit.Model, tmp_path: Path) -> None:
    # The scan's grid is left-handed, and an array's is not.
    array = sitk.GetArrayFromImage(scan(9)[0])[:, ::-1]
    plain = sitk.GetImageFromArray(array)
    plain.SetSpacing(SPACING)
    sitk.WriteImage(plain, tmp_path / "a.nrrd")
    expected = model.project(tmp_path / "a.nrrd")
    assert_same(model.project(array, spacing=SPACING[::-1]).shape, expected.shape)
    assert_same(model.project(Case(array, spacing=SPACING[::-1])).shape, expected.shape)
    moved = model.project(Image(array, SPACING[::-1], origin=(100, 20, 3))).shape
    np.testing.assert_allclose(moved.points - expected.shape.points, [[100, 20, 3]] * 200, atol=0.01)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f2", "f4", ">f8", "g"]
)
def test_any_type_order_and_stride(dtype: str) -> None:
    mask, other = picture(0), picture(1)
    expected, typed = shapefit.measure(mask, other), mask.astype(dtype)
    frozen = np.frombuffer(b"x" + typed.tobytes(), typed.dtype, offset=1).reshape(mask.shape)
    for array in (typed, np.asfortranarray(typed), np.repeat(typed[::-1], 2, axis=1)[::-1, ::2], frozen):
        assert shapefit.measure(array, other) == expected


def test_pictures(tmp_path: Path) -> None:
    masks = np.stack([picture(case) for case in range(CASES)])
    images = [(greys(mask, 0) // 2 + 60).astype(np.uint8) for mask in masks]
    rows = ["shape,image,spacing"]
    for case in range(CASES):
        sitk.WriteImage(sitk.GetImageFromArray(masks[case]), tmp_path / f"m{case}.png")
        sitk.WriteImage(sitk.GetImageFromArray(images[case]), tmp_path / f"i{case}.png")
        rows.append(f"m{case}.png,i{case}.png,0.5x0.75")
    (tmp_path / "all.csv").write_text("\n".join(rows))
    options: Any = {"model": "ddm", "parts": True, "appearance": "profile"}
    model = shapefit.build(masks, images=images, spacing=(0.75, 0.5), **options)
    assert pickle.dumps(model) == pickle.dumps(shapefit.build(tmp_path / "all.csv", **options))

    expected = model.segment(shapefit.list_images(tmp_path / "all.csv")[0])
    found = model.segment(np.dstack([images[0]] * 3), spacing=(0.75, 0.5))
    assert type(found.mask) is np.ndarray and set(np.unique(found.mask)) == {0, 3, 7}
    np.testing.assert_array_equal(found.mask, expected.mask)
    assert np.mean(found.mask == masks[0]) > 0.95
    assert expected.mask.spacing.tolist() == [0.75, 0.5]
    # Outlines with parts go back in as they came out.
    assert shapefit.measure(found.shape, expected.shape, parts=True).parts.keys() == {3, 7}


def test_landmarks_and_the_specimens_of_a_file(tmp_path: Path) -> None:
    stack = landmarks()
    rows = [f"s{at},{x},{y},{z}" for at, points in enumerate(stack) for x, y, z in points]
    (tmp_path / "all.csv").write_text("\n".join(["id,x,y,z", *rows]))
    expected = shapefit.build(tmp_path / "all.csv")
    cases = pickle.loads(pickle.dumps(shapefit.list_cases(tmp_path / "all.csv")))
    for data in (stack, np.asfortranarray(stack), stack.tolist(), iter(stack), dict(enumerate(stack)), cases):
        assert pickle.dumps(shapefit.build(data)) == pickle.dumps(expected)
    assert expected.mean.cells is None
    found = expected.project(cases[4])
    assert found.id == "s4"
    np.testing.assert_allclose(found.shape.points, stack[4], atol=1e-9)


def test_meshes_are_repaired_as_files_are(model: shapefit.Model, tmp_path: Path) -> None:
    mean = model.mean
    assert mean.cells is not None
    inverted = Shape(mean.points * 1.1, mean.cells[:, ::-1].astype(np.int16))
    inverted.save(tmp_path / "a.ply")
    expected = model.project(tmp_path / "a.ply")
    with pytest.warns(shapefit.Note, match="shape: inverted winding"):
        assert_same(model.project(inverted).shape, expected.shape)
    assert_same(model.project((inverted.points, inverted.cells)).shape, expected.shape)


def test_cases_carry_a_manifests_columns(tmp_path: Path) -> None:
    rows, cases = ["shape,landmarks,mirror,partial"], []
    for case in range(CASES):
        mirror, partial = case == 1, case == 2
        points = outline(case, 40 + 4 * case) * [-1 if mirror else 1, 1]
        marks = points[:: 10 + case]
        np.savetxt(tmp_path / f"{case}.csv", points, delimiter=",")
        np.savetxt(tmp_path / f"{case}.txt", marks)
        rows.append(f"{case}.csv,{case}.txt,{mirror},{partial}")
        cases.append(Case(points, landmarks=marks, mirror=mirror, partial=partial))
    (tmp_path / "all.csv").write_text("\n".join(rows))
    model = shapefit.build(cases, "hybrid")
    assert model.cases == CASES - 1
    assert pickle.dumps(model) == pickle.dumps(shapefit.build(tmp_path / "all.csv", "hybrid"))
