from pathlib import Path

import numpy as np
import pytest
from organs import outline

import shapefit

MARKS = [0, 23, 50, 84]


def templates() -> list[shapefit.Case]:
    shapes = [outline(case, 120) for case in range(3)]
    return [shapefit.Case(shape, landmarks=shape[MARKS], id=f"t{at}") for at, shape in enumerate(shapes)]


def test_landmarks_come_back_in_any_pose_and_are_written(tmp_path: Path) -> None:
    target = outline(4, 120) @ np.array([[0.0, 2.0], [-2.0, 0.0]]) + 100
    results = shapefit.transfer(templates(), {"new": target}, tmp_path)
    (found,) = results.cases
    assert isinstance(found, shapefit.Transfer)
    assert (found.id, found.status, found.reflected) == ("new", "ok", False)
    assert found.names == ["1", "2", "3", "4"]
    np.testing.assert_allclose(found.landmarks, target[MARKS], atol=1.0)
    assert list(results.check) == ["t0", "t1", "t2"]
    assert all(errors.shape == (4,) and errors.max() < 1 for errors in results.check.values())

    written = np.loadtxt(tmp_path / "new.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written[:, 1:], np.c_[found.landmarks, found.uncertainty])
    assert all((tmp_path / name).exists() for name in ["new.mrk.json", "new.svg", "results.csv", "check.csv"])


def test_a_target_that_fails_stops_no_other() -> None:
    with pytest.warns(shapefit.Note, match="few failed"):
        results = shapefit.transfer(templates()[:1], {"few": np.eye(3), "good": outline(4, 120)})
    # The outline is nearly an ellipse, which one template alone fits either way round.
    assert [case.status for case in results.cases] == ["failed", "doubtful"]
    assert not results.check


def test_templates_need_landmarks() -> None:
    with pytest.raises(ValueError, match="no template has landmarks"):
        shapefit.transfer([outline(0)], [outline(1)])
