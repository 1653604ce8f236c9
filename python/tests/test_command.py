"""The package gives the command's results."""

import csv
import dataclasses
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import SimpleITK as sitk
from organs import COMMAND, FROZEN, assert_same, command, outline, scan

import shapefit


def test_the_command_is_installed_and_has_its_exit_statuses() -> None:
    def run(*words: Any) -> tuple[int, str]:
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout

    assert run(sys.executable, "-m", "shapefit", "--version") == (0, f"shapefit {shapefit.__version__}\n")
    assert run(COMMAND, "info", "gone.ply")[0] == 1
    assert run(COMMAND, "build")[0] == 2


def test_only_numpy_is_needed() -> None:
    script = "import shapefit, sys; shapefit.measure(*[[[0, 0], [1, 0], [0, 1]]] * 2); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"SimpleITK", "nibabel", "dask"} & set(modules)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--model ddm --appearance profile --modes 3", {"model": "ddm", "appearance": "profile", "modes": 3}),
        (
            "--appearance none --parts --align rigid --variance 0.9",
            {"appearance": "none", "parts": True, "align": "rigid", "variance": 0.9},
        ),
        (
            "--model pdm --appearance none --label 3 --component largest",
            {"model": "pdm", "appearance": "none", "label": 3, "component": "largest"},
        ),
    ],
)
def test_build_writes_the_same_file(folder: Path, tmp_path: Path, words: str, options: Any) -> None:
    printed = command("build", folder, "-o", tmp_path / "a.shapefit", "--points", 150, *words.split())
    with pytest.warns(shapefit.Note) as heard:
        model = shapefit.build(folder, points=150, threads=1, **options)
    model.save(tmp_path / "b.shapefit")
    assert (tmp_path / "a.shapefit").read_bytes() == (tmp_path / "b.shapefit").read_bytes()
    assert len(heard) == len(printed["messages"])
    assert {warning.filename for warning in heard} == {__file__}
    assert model.variances.tolist() == printed["variances"]
    assert (model.kind, model.cases, model.parts) == (printed["model"], 6, printed["parts"])
    assert model.mean.points.shape == (150, 3)

    with (tmp_path / "a.cases.csv").open() as file:
        rows = [(row["id"], float(row["residual"]), float(row["pc1"])) for row in csv.DictReader(file)]
    assert [(case.id, case.residual, case.scores[0]) for case in model.review or []] == rows


def test_project(model: shapefit.Model, folder: Path, tmp_path: Path) -> None:
    model.save(tmp_path / "m")
    printed = command("project", tmp_path / "m", folder, "-o", tmp_path, "--modes", 2, "--mirror")["cases"]
    for found, row in zip(model.project_all(folder, 2, mirror=True), printed, strict=True):
        assert isinstance(found, shapefit.Projection)
        assert (found.id, found.scores.tolist(), found.hd95) == (row["id"], row["scores"], row["hd95"])
        found.shape.save(tmp_path / "own.ply")
        assert (tmp_path / "own.ply").read_bytes() == Path(row["file"]).read_bytes()


@pytest.mark.parametrize(("name", "image"), [("space", "space.nii.gz"), ("plane", "plane.png")])
def test_segment(name: str, image: str, tmp_path: Path) -> None:
    file = FROZEN / f"{name}-learned.shapefit"
    (row,) = command("segment", file, FROZEN / image, "-o", tmp_path)["cases"]
    found = shapefit.load(file).segment(FROZEN / image)
    assert (found.id, found.status, found.quality) == (name, "ok", row["quality"])
    assert (found.size, found.unit, found.part_sizes.get(1)) == (row["size"], row["unit"], row.get("size_1"))
    np.testing.assert_array_equal(found.mask, sitk.GetArrayFromImage(sitk.ReadImage(row["files"][0])))
    assert shapefit.measure(found.shape, row["files"][1]).hausdorff < 1e-9
    assert found.uncertainty is not None and len(found.uncertainty) == len(found.shape.points)


def test_sample(model: shapefit.Model, tmp_path: Path) -> None:
    model.save(tmp_path / "m")
    printed = command("sample", tmp_path / "m", "-o", tmp_path, "--count", 3, "--modes", 2, "--seed", 7)
    drawn = model.sample(3, modes=2, seed=7)
    assert [shape.weights.tolist() for shape in drawn] == printed["weights"]
    drawn[2].save(tmp_path / "own.ply")
    assert (tmp_path / "own.ply").read_bytes() == Path(printed["files"][2]).read_bytes()
    assert_same(model.sample(weights=drawn[1].weights), drawn[1])
    assert_same(model.sample(weights=[]), model.mean)


def test_complete_a_mesh(model: shapefit.Model, tmp_path: Path) -> None:
    whole = model.project(scan(9)[0]).shape
    assert whole.cells is not None
    part = shapefit.Shape(whole.points, whole.cells[(whole.points[whole.cells, 0] < 5).all(axis=1)])
    model.save(tmp_path / "m")
    part.save(tmp_path / "part.ply")
    (row,) = command("complete", tmp_path / "m", tmp_path / "part.ply", "-o", tmp_path / "whole.ply")["cases"]
    found = model.complete(part)
    assert (found.scores.tolist(), found.size, found.residual) == (
        row["scores"],
        row["size"],
        row["residual"],
    )
    assert np.sqrt(np.mean(found.uncertainty**2)) == pytest.approx(row["uncertainty"])
    assert shapefit.measure(found.shape, whole).mean_distance < 0.3


def test_complete_landmarks_and_export(tmp_path: Path) -> None:
    cases = [shapefit.Case(outline(case), landmarks=outline(case)[::8], id=f"c{case}") for case in range(8)]
    cases.append(shapefit.Case(outline(9)[:28], id="cut", partial=True))
    model = shapefit.build(cases, export=tmp_path / "export")
    assert len(list((tmp_path / "export" / "particles").iterdir())) == 2 * 8
    (cut,) = model.complete_all(cases)
    assert isinstance(cut, shapefit.Completion) and cut.id == "cut"

    marks = outline(9)[::8]
    marks[2] = np.nan
    model.save(tmp_path / "m")
    np.savetxt(tmp_path / "marks.csv", marks, delimiter=",")
    (row,) = command("complete", tmp_path / "m", tmp_path / "marks.csv", "-o", tmp_path / "whole.csv")[
        "cases"
    ]
    found = model.complete(landmarks=marks)
    assert found.scores.tolist() == row["scores"]
    np.testing.assert_allclose(found.landmarks, outline(9)[::8], atol=0.5)
    both = model.complete(outline(9)[:20], landmarks=marks)
    assert both.uncertainty.mean() < found.uncertainty.mean()


def test_measure(folder: Path) -> None:
    pair = folder / "labels" / "0.nii.gz", folder / "labels" / "1.nii.gz"
    printed, found = (
        command("measure", *pair, "--parts"),
        dataclasses.asdict(shapefit.measure(*pair, parts=True)),
    )
    assert found.pop("parts") == {part.pop("label"): part | {"parts": {}} for part in printed["parts"]}
    assert found == {name: printed[name] for name in found}


def test_compare(tmp_path: Path) -> None:
    (tmp_path / "data").mkdir()
    for case in range(8):
        np.savetxt(tmp_path / "data" / f"{case}.csv", outline(case), delimiter=",")
    words = ["--folds", "2", "--models", "pdm,ddm", "--seed", "5"]
    printed = command("compare", tmp_path / "data", "-o", tmp_path / "a", *words)
    found = shapefit.compare(tmp_path / "data", tmp_path / "b", folds=2, models=["pdm", "ddm"], seed=5)
    assert (found.summary["errors"], found.verdict) == (printed["errors"], printed["verdict"]["sentence"])
    table = (tmp_path / "a" / "approximation.csv").read_text()
    assert table == (tmp_path / "b" / "approximation.csv").read_text()
    assert sum(row["method"] == "projected" for row in found.errors) == len(table.splitlines()) - 1

    outlines = [outline(case) for case in range(8)]
    held_out = shapefit.compare(outlines[:5], test=outlines[5:], models="ddm")
    assert {row["id"] for row in held_out.errors if row["split"] == "test"} == {
        "test[0]",
        "test[1]",
        "test[2]",
    }
