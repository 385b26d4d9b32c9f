"""Find the blobs of a picture, and describe each in a way that survives turning and mirroring.

Blobs are peaks of the Hessian's determinant, at five scales. Smoke, cloud and blurred copies have
them where they have no corners. A blob is described by the low harmonics of four rings around it,
counted from its brightest side and towards its brighter hand.
"""

import cv2
import numpy as np

from firedata.imaging.pixels import Array

# `place` is (x, y), and `axis` is a vector whose length is the blob's scale and whose direction is
# its own. Both are in units of the side of a square of the picture's area. `left` is its hand.
KEYPOINT = np.dtype([("place", "f2", 2), ("axis", "f2", 2), ("left", "?"), ("code", "i1", 36)])
QUOTAS = 80, 50, 31, 19, 12  # The most blobs kept at each scale, the finest first.
SIDE = 144  # The finest scale has the area of a square of this many pixels a side.

_STEP = 1.32
_MARGIN = 5
_ANGLES = np.exp(2j * np.pi * np.arange(16) / 16).astype(np.complex64)
_RINGS = (np.array([2.4, 5, 8, 11], np.float32)[:, None] * _ANGLES).ravel()
_ORDERS = np.arange(5, dtype=np.float32)
_HARMONICS = _ANGLES.conj()[:, None] ** _ORDERS
_WEIGHTS = np.outer([1.3, 1.1, 1, 0.9], [0.5, 0.7, 1, 1.1, 1.2]).astype(np.float32)
_SMOOTHING = cv2.getGaussianKernel(7, 1.5, cv2.CV_32F)
_NEAR = np.ones((5, 5), np.uint8)


def find_keypoints(grey: Array) -> Array:
    """The keypoints of a (height, width) uint8 picture, as an array of `KEYPOINT`."""
    scale = SIDE / np.sqrt(grey.size)
    size = [min(max(round(side * scale), 1), 2000) for side in grey.shape[::-1]]
    level = cv2.resize(
        grey, size, interpolation=cv2.INTER_AREA if scale < 0.45 else cv2.INTER_LINEAR
    )
    places, scales, rings = [], [], []
    for number, quota in enumerate(QUOTAS):
        if min(level.shape) < 3 * _MARGIN:
            break
        smooth = cv2.sepFilter2D(level, cv2.CV_32F, _SMOOTHING, _SMOOTHING)
        if len(found := _blobs(smooth, quota)):
            around = (found[:, None] + _RINGS).view(np.float32).reshape(len(found), -1, 2)
            rings.append(cv2.remap(smooth, around, None, cv2.INTER_LINEAR, None, 1))  # type: ignore[call-overload]
            places.append(found)
            scales.append(_STEP**number / SIDE)
        level = cv2.resize(level, None, fx=1 / _STEP, fy=1 / _STEP)
    keypoints = np.zeros(sum(map(len, places)), KEYPOINT)
    if places:
        direction, keypoints["left"], keypoints["code"] = _describe(np.concatenate(rings))
        vectors = np.array([np.concatenate(places) + (0.5 + 0.5j), direction])
        vectors *= np.repeat(scales, list(map(len, places)))
        keypoints["place"], keypoints["axis"] = vectors.view(np.float32).reshape(2, -1, 2)
    return keypoints


def as_complex(vectors: Array) -> Array:
    """(..., 2) vectors as x + iy."""
    return vectors.astype(np.float32).view(np.complex64)[..., 0]


def _blobs(smooth: Array, quota: int) -> Array:
    """The places of the clearest blobs, as x + iy in pixels."""
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    strength = xx * yy - xy * xy
    peaks = strength >= cv2.max(cv2.dilate(strength, _NEAR), 0.02)  # type: ignore[call-overload]
    peaks[:_MARGIN] = peaks[-_MARGIN:] = peaks[:, :_MARGIN] = peaks[:, -_MARGIN:] = False
    flat, width, at = strength.ravel(), smooth.shape[1], peaks.ravel().nonzero()[0]
    # Measured against their surroundings, blobs spread to the sky too, which a crop may show alone.
    around = cv2.blur(xx * xx + yy * yy, (21, 21)).take(at) + 1
    at = at[(-flat[at] / around**0.85).argsort(kind="stable")[:quota]]
    near = flat.take(at + np.array([[0], [-1], [-width], [1], [width]]))
    offset = (near[3:] - near[1:3]) / (4 * near[0] - 2 * (near[3:] + near[1:3]) + 1e-6)
    offset += np.divmod(at, width)[::-1]
    places: Array = offset.T.copy().view(np.complex64)[:, 0]
    return places


def _describe(rings: Array) -> tuple[Array, Array, Array]:
    """From (blobs, 64) grey levels: each blob's direction as x + iy, its hand, and its code."""
    count = len(rings)
    waves = (rings.reshape(-1, len(_ANGLES)) @ _HARMONICS).reshape(count, 4, -1)
    waves[:, :, 0] -= waves[:, :, 0].mean(axis=1, keepdims=True)
    angle = -np.angle(waves[:, :3, 1].sum(axis=1) + 0.6 * waves[:, 3, 1])
    waves *= np.exp(1j * angle[:, None] * _ORDERS)[:, None] * _WEIGHTS
    sines = waves[:, :, 1:].imag
    left = sines[:, :, 1].sum(axis=1) < 0
    sines[left] *= -1
    codes = np.hstack([waves.real.reshape(count, -1), sines.reshape(count, -1)])
    codes *= 127 / (np.linalg.norm(codes, axis=1, keepdims=True) + 1e-6)
    return np.exp(1j * angle), left, codes.round()
