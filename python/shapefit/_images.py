"""Images of every kind on the way in, and masks of the same kind on the way out.

SimpleITK and nibabel are never imported here: whoever has one of their images has imported them.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Voxels, axes_of, numeric, voxels
from ._data import Channels, Image
from ._options import Floats

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def is_path(value: object) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


def is_simpleitk(value: object) -> bool:
    return "SimpleITK" in sys.modules and isinstance(value, sys.modules["SimpleITK"].Image)


def is_nibabel(value: object) -> bool:
    module = sys.modules.get("nibabel.spatialimages")
    return module is not None and isinstance(value, module.SpatialImage)


def is_placed(value: object) -> bool:
    """Whether it is more than a bare array."""
    if type(value) is np.ndarray:
        return False
    return is_path(value) or isinstance(value, Image | Channels) or is_simpleitk(value) or is_nibabel(value)


def image_input(name: str, image: Any) -> _native.Input:
    if is_path(image):
        return _native.Input.file(os.fsdecode(image))
    if isinstance(image, Image):
        return image._input(name)
    if isinstance(image, Channels):
        return _native.Input.channels([(own, image_input(name, one)) for own, one in image.channels])
    if is_simpleitk(image):
        return _native.Input.voxels(name, _of_simpleitk(name, image))
    if is_nibabel(image):
        return _of_nibabel(name, image)
    array = numeric(name, image)
    if array.ndim not in (2, 3):
        raise ValueError(f"{name} has the shape {array.shape}, but an image has 2 or 3 axes; see Channels")
    return _native.Input.voxels(name, voxels(array, axes_of(array)))


class _View(np.ndarray[Any, Any]):
    """Keeps alive the image whose memory it shows, which SimpleITK's own view does not."""

    owner: object


def _of_simpleitk(name: str, image: Any) -> Voxels:
    axes = image.GetDimension()
    affine = np.eye(axes + 1)
    affine[:axes, :axes] = (np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing())[:, ::-1]
    affine[:axes, axes] = image.GetOrigin()
    found = voxels(numeric(name, sys.modules["SimpleITK"].GetArrayViewFromImage(image)), axes, affine)
    data = found.data.view(_View)
    data.owner = image
    return found._replace(data=data, in_millimetres=True)


def _of_nibabel(name: str, image: Any) -> _native.Input:
    nibabel, stored = sys.modules["nibabel"], image.dataobj
    header = affine = None
    if isinstance(image, nibabel.Nifti1Pair):
        # The header that saving would write, so that one reader settles the sform, the qform and the unit.
        header = type(image)(stored, image.affine, image.header).header.binaryblock
    elif image.affine is None or len(image.shape) < 3:
        raise ValueError(f"{name} must be NIfTI, or have an affine and three axes")
    else:
        affine = (RAS_TO_LPS @ image.affine)[:3].tolist()

    def load() -> Voxels:
        # Unscaled numbers take a fraction of the memory, and are what the file's reader gets.
        unscaled = type(stored) is nibabel.arrayproxy.ArrayProxy
        array = np.asarray(stored.get_unscaled() if unscaled else stored).T
        axes = array.ndim
        if array.dtype.names in (tuple("RGB"), tuple("RGBA")):
            array = np.ascontiguousarray(array)[..., None].view(np.uint8)
        scale = (float(stored.slope), float(stored.inter)) if unscaled else (1.0, 0.0)
        return voxels(numeric(name, array), axes)._replace(header=header, affine=affine, scale=scale)

    return _native.Input.lazy(name, load) if nibabel.is_proxy(stored) else _native.Input.voxels(name, load())


def mask_like(image: Any, mask: NDArray[Any], affine: Floats) -> Any:
    """A mask, indexed [z, y, x] or [y, x], as the kind of thing that `image` is."""
    if isinstance(image, Channels):
        return mask_like(image.channels[0][1], mask, affine)
    if image is None or is_path(image):
        return Image(mask, affine=affine)
    if isinstance(image, Image):
        return Image(mask.reshape(image.array.shape[: len(image.affine) - 1]), affine=image.affine.copy())
    if is_simpleitk(image):
        sitk = sys.modules["SimpleITK"]
        image = image[:, :, :, 0] if image.GetDimension() == 4 else image
        made = sitk.GetImageFromArray(mask.reshape(image.GetSize()[::-1]), isVector=False)
        made.CopyInformation(image)
        return made
    if is_nibabel(image):
        return _nibabel_like(
            image,
            mask.reshape(image.shape[:3][::-1] if np.prod(image.shape[3:]) > 1 else image.shape[::-1]).T,
        )
    array = np.asarray(image)
    return mask.reshape(array.shape[: axes_of(array)])


def _nibabel_like(image: Any, mask: NDArray[Any]) -> Any:
    if not image.makeable:
        return sys.modules["nibabel"].Nifti1Image(mask, image.affine)
    made = type(image)(mask, image.affine, image.header)
    made.set_data_dtype(mask.dtype)
    if isinstance(made, sys.modules["nibabel"].Nifti1Pair):
        # The scan's window would hide the mask, and its extensions may name the patient.
        made.header["cal_min"] = made.header["cal_max"] = 0
        made.header.extensions.clear()
    return made
