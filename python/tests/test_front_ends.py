"""Rust, the command and Python give the same results for every job."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from organs import CASES, command, scan

import shapefit

# `cargo test` builds it.
EVERY_JOB = Path(__file__).parents[2] / "target" / "debug" / "examples" / "every_job"


def write_case(case, folder, mirror):
    """A mask and an image, reflected in world x if `mirror`. A far corner has a label that is not the organ's."""
    mask, image = scan(case)
    mask[0:3, 0:3, 0:3] = 9
    paths = [folder / f"{kind}{case}.nii.gz" for kind in ("mask", "image")]
    sign = np.array([-1 if mirror else 1, 1, 1])
    for one, path in zip((mask, image), paths, strict=True):
        one.SetDirection((np.reshape(one.GetDirection(), (3, 3)) * sign[:, None]).ravel().tolist())
        one.SetOrigin((one.GetOrigin() * sign).tolist())
        sitk.WriteImage(one, path)
    return paths


def through_the_command(data, shape, image, out, reading):
    build = ["--points", 150, *reading]
    model = out / "m.shapefit"
    command("build", data, "-o", model, "--model", "ddm", "--appearance", "profile", *build)
    projected = command("project", model, shape, "--mirror", "-o", out / "p")["cases"][0]
    completed = command("complete", model, shape, "--mirror", "-o", out / "completed.ply")["cases"][0]
    found = command("segment", model, image, "--mirror", "-o", out / "s")["cases"][0]
    for file, name in [
        (projected["file"], "projected.ply"),
        *zip(found["files"], ["found.nii.gz", "found.ply"]),
    ]:
        command("convert", file, out / name)
    test = command("stats", model, data, "--by", "age", "-o", out / "t")["test"]["shape"]
    compare = ["--folds", 2, "--models", "ddm", "--appearance", "none", *build]
    return {
        "project": projected["scores"],
        "complete": completed["scores"],
        "segment": [found["quality"], found["size"]],
        "sample": command("sample", model, "-o", out / "d")["weights"][0],
        "stats": [test["f"], test["p"]],
        "measure": command("measure", out / "found.ply", shape, *reading)["hausdorff"],
        "compare": command("compare", data, "-o", out / "c", *compare)["verdict"]["sentence"],
    }


def through_python(data, shape, image, out, **reading):
    shapefit.build(data, "ddm", points=150, appearance="profile", **reading).save(out / "m.shapefit")
    model = shapefit.load(out / "m.shapefit")
    projected, completed = model.project(shape, mirror=True), model.complete(shape, mirror=True)
    found = model.segment(image, mirror=True)
    for result, name in [(projected, "projected.ply"), (completed, "completed.ply"), (found, "found.ply")]:
        result.shape.save(out / name)
    found.mask.save(out / "found.nii.gz")
    test = model.stats(data, out / "t", by="age").summary["test"]["shape"]
    return {
        "project": projected.scores.tolist(),
        "complete": completed.scores.tolist(),
        "segment": [found.quality, found.size],
        "sample": model.sample().weights[0].tolist(),
        "stats": [test["f"], test["p"]],
        "measure": shapefit.measure(out / "found.ply", shape, **reading).hausdorff,
        "compare": shapefit.compare(
            data, folds=2, models="ddm", points=150, appearance="none", **reading
        ).verdict,
    }


@pytest.mark.parametrize("parts", [False, True])
def test_every_job_gives_the_same_results(tmp_path, parts):
    rows = ["shape,image,mirror,age"]
    for case in range(CASES):
        mask, image = write_case(case, tmp_path, mirror=case % 3 == 0)
        rows.append(f"{mask.name},{image.name},{case % 3 == 0},{20 + case * case}")
    data = tmp_path / "all.csv"
    data.write_text("\n".join(rows))
    inputs = [data, *write_case(CASES, tmp_path, mirror=True)]
    folders = rust, cli, python = [tmp_path / name for name in ("rust", "command", "python")]

    in_rust = json.loads(subprocess.check_output([EVERY_JOB, *inputs, rust, "3,7", *["parts"] * parts]))
    assert through_the_command(*inputs, cli, ["--label", "3,7", *["--parts"] * parts]) == in_rust
    assert through_python(*inputs, python, label=[3, 7], parts=parts) == in_rust

    assert len({(folder / "m.shapefit").read_bytes() for folder in folders}) == 1
    for name in ("projected.ply", "completed.ply", "found.ply"):
        assert all(shapefit.measure(rust / name, other / name).hausdorff < 1e-6 for other in (cli, python))
    assert all(
        shapefit.measure(rust / "found.nii.gz", other / "found.nii.gz").dice == 1 for other in (cli, python)
    )
    # The results lie on the mirrored organ, without the corner's label.
    assert in_rust["measure"] < 4
    assert shapefit.measure(rust / "projected.ply", inputs[1], label=[3, 7], parts=parts).mean_distance < 0.5
