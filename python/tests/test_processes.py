"""Threads, signals, pickles, other processes, and the Dask recipe."""

import csv
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import pytest
import SimpleITK as sitk
from organs import CASES, COMMAND, assert_same, outline, picture, scan

import shapefit

RECIPE = Path(__file__).parents[1] / "examples" / "dask_cohort.py"


def test_models_and_results_pickle(model: shapefit.Model) -> None:
    mask, image = scan(9)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.review is None
    assert_same(pickle.loads(pickle.dumps(model.project(mask))).shape, copy.project(mask).shape)
    assert_same(pickle.loads(pickle.dumps(model.segment(image))).shape, copy.segment(image).shape)
    assert pickle.loads(pickle.dumps(model.review)) == model.review


def test_a_model_keeps_its_labels_and_component() -> None:
    masks = [picture(case) for case in range(4)]
    built = shapefit.build(masks, model="ddm", points=64, label=7, component="largest")
    model = pickle.loads(pickle.dumps(built.rebuild(map(built.encode, masks), modes=2)))
    assert (model.labels, model.component) == ([7], "largest")
    with pytest.warns(shapefit.Note, match="Took label 7"):
        picked = model.project(masks[0])
    assert_same(picked.shape, model.project((masks[0] == 7).astype(np.uint8)).shape, 1e-9)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes(method: str) -> None:
    outlines = [outline(case) for case in range(CASES)]
    # This leaves idle threads behind, which a forked child does not have.
    expected = shapefit.build(outlines)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pickle.dumps(pool.apply_async(shapefit.build, [outlines]).get(60)) == pickle.dumps(expected)


@pytest.fixture(autouse=True)
def hear_ctrl_c() -> None:
    """Tests that run in a shell's background would inherit an ignored SIGINT, and pass it on."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Enough(Exception):
    pass


def test_other_threads_run_during_a_call(folder: Path, flat: shapefit.Model) -> None:
    learning, projected = Event(), Event()

    def progress(stage: str, done: int, steps: int) -> None:
        if stage == "Learning the appearance":
            learning.set()
        if projected.is_set():
            raise Enough

    with ThreadPoolExecutor() as threads:
        long = threads.submit(shapefit.build, folder, "ddm", points=100, progress=progress)
        assert learning.wait(60)
        expected = flat.project(outline(9))
        others = threads.map(flat.project, [outline(9)] * 8)
        projected.set()
        # Stopping one call stops no other.
        assert isinstance(long.exception(), Enough)
        for found in others:
            assert_same(found.shape, expected.shape)


@pytest.mark.parametrize("at", ["Averaging the shapes", "Learning the appearance", "Comparing models"])
def test_ctrl_c_stops_the_workers(folder: Path, at: str) -> None:
    def progress(stage: str, done: int, steps: int) -> None:
        if stage == at:
            os.kill(os.getpid(), signal.SIGINT)

    call: Any = shapefit.compare if at == "Comparing models" else shapefit.build
    with pytest.raises(KeyboardInterrupt):
        call(folder, points=5000 if at == "Averaging the shapes" else 100, progress=progress)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.03


def test_ctrl_c_ends_the_command(folder: Path, tmp_path: Path) -> None:
    with subprocess.Popen(
        [COMMAND, "build", folder, "-o", tmp_path / "m.shapefit"],
        stderr=subprocess.PIPE,
    ) as running:
        assert running.stderr and running.stderr.readline().startswith(b"Read 6 cases")
        running.send_signal(signal.SIGINT)
        assert running.wait() == -signal.SIGINT
    assert not (tmp_path / "m.shapefit").exists()


@pytest.mark.parametrize("kind", ["ddm", "hybrid", "pdm"])
def test_the_training_cases_encodings_rebuild_the_model(kind: Any) -> None:
    outlines = [outline(case, 40 + 4 * case) for case in range(CASES)]
    cases = [shapefit.Case(points, landmarks=points[:: len(points) // 4]) for points in outlines]
    model = shapefit.build(cases, kind)
    encodings = [model.encode(case) for case in cases]
    again = model.rebuild(encodings[:2]).rebuild(encodings)
    assert pickle.dumps(again) == pickle.dumps(model)
    np.testing.assert_array_equal(again.scores(encodings[2]), model.project(cases[2]).scores)
    assert model.rebuild(encodings, modes=2).variances.tolist() == model.variances[:2].tolist()
    short, sent = pickle.loads(pickle.dumps((model.rebuild(encodings, modes=2), encodings[2])))
    np.testing.assert_allclose(short.scores(sent), model.scores(short.encode(cases[2]), 2), atol=1e-6)


def test_the_recipe_on_two_workers_gives_the_results_of_one_process(
    model: shapefit.Model, folder: Path, tmp_path: Path
) -> None:
    model.save(tmp_path / "sample.shapefit")
    shutil.copytree(folder / "images", tmp_path / "scans")
    sitk.WriteImage(scan(0)[1] * 0, tmp_path / "scans" / "blank.nii.gz")
    (tmp_path / "scans" / "cut.nii.gz").write_bytes((folder / "images" / "0.nii.gz").read_bytes()[:999])
    files = [*sorted((tmp_path / "scans").iterdir()), tmp_path / "scans" / "1.nii.gz"]
    ids = [*"012345", "blank", "cut", "=1+1/../../x"]
    rows = [f"{id},{file}" for id, file in zip(ids, files, strict=True)]
    (tmp_path / "cohort.csv").write_text("\n".join(["id,image", *rows]))

    def run(*words: str) -> str:
        line = [sys.executable, str(RECIPE), "sample.shapefit", *words]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
        return f"{done.returncode} {done.stdout}{done.stderr}"

    def written(output: str) -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in (tmp_path / output).rglob("*") if file.is_file()}

    for workers in "02":
        assert run("cohort.csv", workers, "--workers", workers).startswith(
            "1 7 cases are ok, 0 doubtful, and 2 failed"
        )
    assert len(written("2")) == 9 and written("2") == written("0")
    assert "exists" in run("cohort.csv", "0", "--workers", "0")

    with (tmp_path / "2" / "cohort.csv").open() as file:
        table = list(csv.DictReader(file))
    assert [row["id"] for row in table] == [*ids[:-1], f"'{ids[-1]}"]
    assert [row["status"] for row in table[5:]] == ["ok", "failed", "failed", "ok"]
    # The cohort's model is the PCA of its features, as NumPy has it.
    features = [model.encode(model.segment(file).shape).features for file in (*files[:6], files[-1])]
    variances = np.linalg.svd(features - np.mean(features, axis=0), compute_uv=False) ** 2 / 6
    np.testing.assert_allclose(shapefit.load(tmp_path / "2" / "cohort.shapefit").variances, variances[:5])

    assert run(str(folder / "labels"), "shapes", "--shapes", "--workers", "0").startswith("0 6 cases are ok")
    np.testing.assert_allclose(
        shapefit.load(tmp_path / "shapes" / "cohort.shapefit").variances, model.variances
    )
