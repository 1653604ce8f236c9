"""menpofit's side of speed.py: trains a fitter, and times the searches that its argument lists.

It needs an environment of its own: "numpy<2" "scipy<1.14" menpo menpofit.
"""

import json
import sys
from typing import Any

import menpo.io
import numpy as np
import numpy.typing as npt
from matplotlib.path import Path as Polygon
from menpo.feature import gradient
from menpo.shape import PointCloud
from menpofit.clm import CLM, ActiveShapeModel, GradientDescentCLMFitter, RegularisedLandmarkMeanShift
from PIL import Image
from scipy.ndimage import center_of_mass, map_coordinates

from serving import serve

Array = npt.NDArray[Any]

# Each with the side of its patches.
ALGORITHMS = {"ASM": (ActiveShapeModel, 17), "RLMS": (RegularisedLandmarkMeanShift, 25)}


def landmarks(mask: Array) -> Array:
    """Forty boundary points at equal angles, as rows and columns."""
    angles, radii = np.linspace(0, 2 * np.pi, 40, endpoint=False), np.arange(0, 100, 0.05)
    rays = np.c_[np.sin(angles), np.cos(angles)]
    centre = np.array(center_of_mass(mask))
    inside = map_coordinates(mask.astype(float), (centre + radii[:, None, None] * rays).T, order=1) > 0.5
    return np.asarray(centre + radii[inside.argmin(1), None] * rays)


def trained(cases: list[tuple[str, str]], algorithm: type, patch: int) -> tuple[Any, Array]:
    """A fitter, and the centred mean outline."""
    images = [menpo.io.import_image(image) for image, _ in cases]
    outlines = [landmarks(np.asarray(Image.open(mask)) > 0) for _, mask in cases]
    for image, outline in zip(images, outlines):
        image.landmarks["outline"] = PointCloud(outline)
    model = CLM(images, group="outline", holistic_features=gradient, patch_shape=(patch, patch))
    mean = np.mean([outline - outline.mean(0) for outline in outlines], axis=0)
    return GradientDescentCLMFitter(model, gd_algorithm_cls=algorithm), mean


def main() -> None:
    job = json.loads(sys.argv[1])
    fitter, mean = trained(job["training"], *ALGORITHMS[job["algorithm"]])
    starts = [(menpo.io.import_image(path), PointCloud(mean + centre)) for path, centre in job["starts"]]
    outlines: list[Array] = []

    def search() -> None:
        outlines[:] = [fitter.fit_from_shape(*start).final_shape.points for start in starts]

    serve(search)
    masks = [
        Polygon(outline).contains_points(image.indices()).reshape(image.shape)
        for outline, (image, _) in zip(outlines, starts)
    ]
    np.savez(job["answer"], *masks)


if __name__ == "__main__":
    main()
