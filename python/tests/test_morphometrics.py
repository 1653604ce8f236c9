"""A morphometric study on arrays gives what the command gives on files."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from organs import command

import shapefit

pytestmark = pytest.mark.filterwarnings("ignore::shapefit.Note")

COUNT = 24
PAIRS = [(1, 9), (2, 8), (3, 7), (4, 6)]
SLIDERS = np.array([[at - 1, at, at + 1] for at in (2, 3, 4, 6, 7, 8)])
TRAITS = {"species": ["a", "b"] * (COUNT // 2), "age": list(range(COUNT))}


def jaws() -> NDArray[np.float64]:
    """An arch of nine points, and two more on the midline. The first specimen lacks one of those."""
    angles = np.linspace(0, np.pi, 9)
    mean = np.vstack([np.c_[4 * np.cos(angles), 6 * np.sin(angles)], [[0, 1], [0, -2]]])
    points = mean + np.random.default_rng(0).normal(0, 0.05, (COUNT, *mean.shape))
    points[1::2, :, 0] *= 1.2
    points[:, 10, 1] -= 0.04 * np.arange(COUNT)
    points[0, 9] = np.nan
    return points


def test_arrays_give_the_results_of_the_command(tmp_path: Path) -> None:
    points = jaws()
    model = shapefit.build(points, sliders=SLIDERS, pairs=PAIRS, links=[(10, 11)], missing="estimate")
    found = model.stats(
        points,
        columns=TRAITS,
        formula="age + species",
        at=[{"age": 5}, {"age": 20, "species": "b"}],
        symmetry=True,
        classify=True,
        pls="age",
        missing="estimate",
        permutations=99,
    )
    assert not list(tmp_path.iterdir())
    assert found.estimated == {"data[0]": ["10"]}
    assert found.aligned.shape == points.shape and len(found.scores) == len(found.sizes) == COUNT
    assert list(found.fitted) == ["age=5", "age=20,species=b"]
    assert list(found.predicted.values()) == TRAITS["species"]
    assert found.directional is not None and found.directional.vectors.shape == (1, 11, 2)
    assert len(found.symmetric) == len(found.asymmetry) == len(found.pls) == COUNT
    assert pickle.loads(pickle.dumps(found)).text == found.text
    assert shapefit.build(found.residuals, points_as="landmarks").total_variance < 0.3 * model.total_variance

    rows = [
        f"data[{case}],{x},{y},{TRAITS['species'][case]},{case}"
        for case in range(COUNT)
        for x, y in points[case]
    ]
    data, saved = tmp_path / "all.csv", tmp_path / "m.shapefit"
    data.write_text("\n".join(["id,x,y,species,age", *rows]))
    model.save(saved)
    asked = "--formula age+species --symmetry --classify --pls age --missing estimate --permutations 99"
    printed = command("stats", saved, data, "-o", tmp_path / "out", *asked.split())
    for analysis in ("anova", "symmetry"):
        for own, other in zip(found.summary[analysis]["table"], printed[analysis]["table"], strict=True):
            assert own == pytest.approx(other)
    assert found.summary["pls"]["correlation"] == pytest.approx(printed["pls"]["correlation"])


def test_figures_take_their_size_and_bad_arguments_are_named(tmp_path: Path) -> None:
    points = jaws()[1:]
    model = shapefit.build(points, points_as="landmarks")
    model.stats(points, tmp_path / "out", links=[(1, 2)], view="-z", figure_width=127)
    assert 'width="127.0mm"' in (tmp_path / "out" / "scores.svg").read_text()
    with pytest.raises(ValueError, match="23 cases, but 24 values of 'species'"):
        model.stats(points, columns=TRAITS, by="species")
    with pytest.raises(ValueError, match="symmetry=True needs"):
        model.stats(points, symmetry=True)
    with pytest.raises(ValueError, match="number from 1 to 11"):
        shapefit.build(points, sliders=SLIDERS - 1)
