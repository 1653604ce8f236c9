"""Frames, DICOM structures and Scalismo's models."""

from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from organs import scan

import shapefit


def test_a_model_goes_to_scalismo_and_back(model: shapefit.Model, tmp_path: Path) -> None:
    model.save(tmp_path / "a.shapefit")
    assert shapefit.convert(tmp_path / "a.shapefit", tmp_path / "a.h5") == [tmp_path / "a.h5"]
    there, here = (one.sample(weights=[1, -2]).points for one in (shapefit.load(tmp_path / "a.h5"), model))
    np.testing.assert_allclose(there, here, atol=1e-4)


def test_a_frame_is_chosen_or_each_is_a_case(model: shapefit.Model, tmp_path: Path) -> None:
    first = scan(0)[0]
    film = tmp_path / "film.nii"
    sitk.WriteImage(sitk.JoinSeries([sitk.BinaryDilate(first > 0), first > 0]), film)
    scores = model.project(film, frame=2).scores
    np.testing.assert_allclose(scores, model.project(first).scores, atol=1e-2)
    assert len(model.project_all([film], frame="all")) == 2
    with pytest.raises(ValueError, match="choose one with frame"):
        model.project(film)


def test_a_mask_is_saved_as_dicom_that_refers_to_its_series(tmp_path: Path) -> None:
    (tmp_path / "ct").mkdir()
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for at in range(4):
        image = sitk.Image(6, 5, sitk.sitkInt16)
        tags = {"0008|0060": "CT", "0020|000e": "1.2", "0020|0052": "1.3", "0020|0032": f"0\\0\\{at}"}
        for tag, text in tags.items():
            image.SetMetaData(tag, text)
        writer.SetFileName(str(tmp_path / "ct" / f"{at}.dcm"))
        writer.Execute(image)
    voxels = np.zeros((4, 5, 6), np.uint8)
    voxels[1:3, 1:4, 2:4] = 1
    shapefit.Image(voxels).save(tmp_path / "a.seg.dcm", like=tmp_path / "ct")
    shapefit.convert(tmp_path / "a.seg.dcm", tmp_path / "back.nrrd")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "back.nrrd")), voxels)
