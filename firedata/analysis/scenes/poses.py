"""Work out how one picture lies on another, from the keypoints that they share.

A pose is a 3x3 affine matrix. It maps (x, y, 1) in the first picture's window to the second's,
with x and y running from 0 to 1 across each.
"""

import cv2
import numpy as np

from firedata.analysis.scenes.keypoints import as_complex
from firedata.imaging.pixels import Array

SAME_FRAME = np.eye(3)
MIRRORED_FRAME = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1.0]])

_LEAST_MATCHES = 4


def proposals(first: Array, second: Array) -> tuple[Array, Array, Array, Array]:
    """What each match of a keypoint in `first` with the one in `second` says of the pose.

    Returns whether it mirrors; the place in the first picture, mirrored if so; that in the second;
    and the turn and scale between the two as a factor. The last three are complex.
    """
    mirrors = first["left"] != second["left"]
    place, axis = (as_complex(first[field]) for field in ("place", "axis"))
    place, axis = (np.where(mirrors, vectors.conj(), vectors) for vectors in (place, axis))
    return mirrors, place, as_complex(second["place"]), as_complex(second["axis"]) / axis


def fit_pose(first: Array, second: Array) -> tuple[Array, int]:
    """The pose between two `LOOK` records, and in how many places their keypoints bear it out."""
    ours, theirs = (look["keypoints"][: look["count"]] for look in (first, second))
    if min(len(ours), len(theirs)) < _LEAST_MATCHES:
        return SAME_FRAME, 0
    scores = ours["code"].astype(np.float32) @ theirs["code"].astype(np.float32).T
    best = scores.argmax(axis=1)
    mutual = scores.argmax(axis=0)[best] == np.arange(len(best))
    ours, theirs = ours[mutual], theirs[best[mutual]]
    # Most matches may be wrong. RANSAC gets the largest set that roughly agrees with one of them.
    mirrors, start, end, factor = proposals(ours, theirs)
    step = end - end[:, None]
    agree = np.abs((start - start[:, None]) * factor[:, None] - step) < 0.35 * np.abs(step) + 0.02
    agree &= np.abs(factor - factor[:, None]) < 0.55 * np.abs(factor[:, None])
    agree &= mirrors == mirrors[:, None]
    chosen = agree[agree.sum(axis=1).argmax()]
    if chosen.sum() < _LEAST_MATCHES:
        return SAME_FRAME, 0
    points = [keypoints["place"][chosen].astype(np.float32) for keypoints in (ours, theirs)]
    affine, inliers = cv2.estimateAffine2D(*points, ransacReprojThreshold=0.015, maxIters=100)  # type: ignore[call-overload]
    if affine is None:
        return SAME_FRAME, 0
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False)
    if not (longest < 2.2 * shortest and 1 / 16 < longest * shortest < 16):
        return SAME_FRAME, 0
    places = set(np.round(start[chosen][inliers[:, 0] > 0] * 25).tolist())  # Once for all scales.
    pose = np.vstack([affine, (0, 0, 1)]) * _sides(first) / _sides(second)[:, None]
    return pose, len(places)


def in_pixels(pose: Array, first_side: int, second_side: int) -> Array:
    """The pose as OpenCV's 2x3 matrix between two square pictures of the windows."""
    linear = pose[:2, :2] * second_side / first_side
    return np.column_stack([linear, pose[:2, 2] * second_side + linear.sum(axis=1) / 2 - 0.5])


def _sides(look: Array) -> Array:
    """A window's width and height in the keypoints' units, and 1."""
    x0, y0, x1, y1 = look["window"].tolist()
    width = np.sqrt((x1 - x0) / (y1 - y0))
    return np.array([width, 1 / width, 1])
