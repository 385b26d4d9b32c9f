"""Lay batches of small square pictures over each other by scaling and shifting each axis.

A pose is (x scale, x shift, y scale, y shift): the point u of the second picture, counted from its
centre in sides, lies at u * scale + shift in the first.
"""

import numpy as np

from firedata.imaging.pixels import Array


def poses_of(crops: Array) -> Array:
    left, top, right, bottom = crops.T
    return np.stack([right - left, (right + left - 1) / 2, bottom - top, (bottom + top - 1) / 2], 1)


def _sampler(scale: Array, shift: Array, side: int) -> tuple[Array, Array]:
    """Matrices that interpolate along one axis, and which of their rows fall inside the picture."""
    centre = (side - 1) / 2
    place = (np.arange(side) - centre) * scale[:, None] + shift[:, None] * side + centre
    inside = ((place > -0.01) & (place < side - 0.99)).astype(np.float32)
    below = place.clip(0, side - 2).astype(np.intp)
    weights = np.zeros(below.size * side, np.float32)
    slots = np.arange(below.size) * side + below.ravel()
    weights[slots + 1] = ((place - below) * inside).ravel()
    weights[slots] = inside.ravel() - weights[slots + 1]
    return weights.reshape(-1, side, side), inside


def warp(first: Array, poses: Array) -> tuple[Array, Array]:
    """The first pictures as the second ones would show them, and a 0/1 mask of the overlap."""
    across, in_x = _sampler(poses[:, 0], poses[:, 1], first.shape[-1])
    down, in_y = _sampler(poses[:, 2], poses[:, 3], first.shape[-1])
    return down @ first @ across.transpose(0, 2, 1), in_y[:, :, None] * in_x[:, None, :]


def correlation(a: Array, b: Array, floor: float = 1e-3) -> Array:
    """Of each pair of pictures. Energy under `floor` counts as noise and lowers the result."""
    ab, aa, bb = (np.einsum("nij,nij->n", p, q) for p, q in ((a, b), (a, a), (b, b)))
    result: Array = ab / np.sqrt((aa + floor) * (bb + floor))
    return result


def refine(first: Array, second: Array, poses: Array, steps: int) -> Array:
    """Improve the poses by Gauss-Newton steps (inverse compositional Lucas-Kanade)."""
    count, side = first.shape[:2]
    along_y, along_x = np.gradient(second, axis=(1, 2))
    u = np.arange(side, dtype=np.float32) - (side - 1) / 2
    slopes = np.empty((count, 4, side, side), np.float32)
    for row, factors in enumerate(
        ((along_x, u), (along_x, side), (along_y, u[:, None]), (along_y, side))
    ):
        np.multiply(*factors, out=slopes[:, row])
    rows = slopes.reshape(count, 4, -1)
    inverse = np.linalg.inv(rows @ rows.transpose(0, 2, 1) + 200 * np.eye(4))
    poses = poses.copy()
    for _ in range(steps):
        moved, overlap = warp(first, poses)
        seen = second * overlap
        step = (inverse @ (rows @ (moved - seen).reshape(count, -1, 1)))[..., 0]
        step /= correlation(moved, seen).clip(0.5, 1)[:, None]  # A partial match pulls less.
        poses[:, 0::2] /= 1 + step[:, 0::2].clip(-0.1, 0.1)
        poses[:, 1::2] -= poses[:, 0::2] * step[:, 1::2]
    return poses
