"""Smooth modes after the learned ones."""

import pickle

import numpy as np
import pytest

import shapefit


def specimens(count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    return random.normal(size=(12, 3)) + 0.03 * random.normal(size=(count, 12, 3))


def test_added_modes_serve_to_project_and_to_sample_only_when_asked_for() -> None:
    *seen, unseen = specimens(6)
    plain = shapefit.build(seen, points_as="landmarks")
    model = pickle.loads(pickle.dumps(shapefit.build(seen, points_as="landmarks", augment=True)))
    assert (plain.added_modes, model.modes, model.added_modes) == (0, 4, 25)
    assert np.array_equal(model.variances, plain.variances)
    assert np.array_equal(model.sample().points, plain.sample().points)
    assert model.sample(modes=29).weights.shape == (10, 29)

    projection = model.project(unseen)
    assert projection.hausdorff < 1e-6 < plain.project(unseen).hausdorff
    assert len(projection.scores) == 29 and len(model.scores(projection.encoding)) == 4


def test_augment_is_true_or_false() -> None:
    with pytest.raises(TypeError, match="augment"):
        shapefit.build(specimens(3), augment="no")
