"""The Python package's side of speed.py: sets up the call that its argument describes, and times it."""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import shapefit

from serving import serve


def prepared(job: Any) -> Callable[[], object]:
    inputs = [
        np.fromfile(one["file"], one["dtype"]).reshape(one["shape"]) if one["dtype"] else one["file"]
        for one in job["inputs"]
    ]
    spacing = job["spacing"] and job["spacing"][::-1]
    building = {"points": job["points"], "appearance": job["appearance"]}
    model = job["model"] and shapefit.load(job["model"])
    calls: dict[str, Callable[[], object]] = {
        "build": lambda: shapefit.build(inputs[0], job["kind"] or "auto", **building),
        "compare": lambda: shapefit.compare(inputs[0], job["output"], **building),
        "measure": lambda: shapefit.measure(inputs[0], inputs[1], spacing=spacing),
        "project": lambda: model.project(inputs[0], spacing=spacing),
        "segment": lambda: model.segment(inputs[0], spacing=spacing),
        "complete": lambda: model.complete(inputs[0]),
        "sample": lambda: model.sample(job["count"]),
    }
    return calls[job["call"]]


if __name__ == "__main__":
    warnings.simplefilter("ignore", shapefit.Note)
    serve(prepared(json.loads(sys.argv[1])))
