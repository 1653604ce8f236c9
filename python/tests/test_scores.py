"""Many results against their truth, and images of several channels."""

from pathlib import Path

import numpy as np

import shapefit


def test_results_in_memory_are_scored_label_by_label(tmp_path: Path) -> None:
    truth = np.zeros((20, 30), np.uint8)
    truth[5:15, 3:13], truth[5:15, 16:26] = 1, 2
    scores = shapefit.measure_all(
        [truth, truth * (truth == 1)], [truth, truth], tmp_path / "a.csv", parts=True
    )
    assert [row["dice"] for row in scores.rows] == [1, 1, 1, 0]
    assert scores.mean["dice"] == 0.75 and (tmp_path / "a.csv").read_text().count("\n") == 5


def test_listed_cases_keep_their_channels_and_starts(tmp_path: Path) -> None:
    (tmp_path / "all.csv").write_text("image_t2,image_t1,start\na_t2.nii,a_t1.nii,near.ply\n")
    (case,) = shapefit.list_images(tmp_path / "all.csv")
    assert isinstance(case.image, shapefit.Channels) and (case.id, case.start) == ("a", tmp_path / "near.ply")
    assert case.image.channels == [("t1", tmp_path / "a_t1.nii"), ("t2", tmp_path / "a_t2.nii")]
