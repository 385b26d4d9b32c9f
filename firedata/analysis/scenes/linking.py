"""Turn shortlisted pairs into links, judging as few of them as need be."""

from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from firedata.analysis.scenes.judging import agreement
from firedata.analysis.scenes.links import Forest, Link, Reason
from firedata.analysis.scenes.looks import MIRRORED_LAYOUT
from firedata.analysis.scenes.poses import MIRRORED_FRAME, SAME_FRAME, fit_pose
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map

COPY = 0.65  # Copies agree at least this well, and frames between which things moved do not.

_TRIES_FOR_TWO_SCENES = 12


class Bars(NamedTuple):
    """The agreement that a pair needs, by where its pose comes from."""

    frames: float  # One whole frame laid on the other.
    few: float  # Four to six keypoints.
    many: float
    framed_only: bool = (
        False  # Keypoints may improve on a match of frames, but not stand in for it.
    )


STRANGERS = Bars(0.2, 0.35, 0.17)
FRAMED_ALIKE = STRANGERS._replace(framed_only=True)
RELATED = Bars(0.13, 0.2, 0.1)  # For pairs that their files already suggest.


class Linker:
    """Joins images in a `Forest` by their pixels, and judges no pair twice by one measure."""

    def __init__(self, looks: Array, forest: Forest) -> None:
        self.looks, self.forest = looks, forest
        self._failed: dict[Bars, set[tuple[int, int]]] = defaultdict(set)

    def link(self, pairs: Array, bars: Bars) -> None:
        """Judge (pairs, 2) positions, the first foremost, unless they are joined by their turn."""
        pairs, failed, quota = np.sort(pairs), self._failed[bars], 1
        tries: Counter[tuple[int, int]] = Counter()
        while len(pairs := pairs[np.diff(self.forest.labels[pairs])[:, 0] != 0]):
            wave, later = [], []
            taken: Counter[int] = Counter()
            scenes = np.sort(self.forest.labels[pairs]).tolist()
            for (a, b), (ours, theirs) in zip(pairs.tolist(), scenes, strict=True):
                if (a, b) in failed or tries[ours, theirs] >= _TRIES_FOR_TWO_SCENES:
                    continue
                if min(taken[ours], taken[theirs]) >= quota:
                    later.append((a, b))
                    continue
                taken.update((ours, theirs))
                tries[ours, theirs] += 1
                wave.append((a, b))
            jobs = [(a, b, self.looks[a], self.looks[b]) for a, b in wave]
            found = parallel_map(partial(link_between, bars), jobs, "Comparing", bound="python")
            failed.update(pair for pair, link in zip(wave, found, strict=True) if not link)
            self.forest.join(sorted(filter(None, found), key=lambda link: -link.strength))
            pairs, quota = np.array(later, np.intp).reshape(-1, 2), quota * 2


def link_between(bars: Bars, job: tuple[int, int, Array, Array]) -> Link | None:
    """The link between two images, given by their positions and `LOOK` records, if there is one."""
    a, b, first, second = job
    products = first["layout"].astype(np.int32) * second["layout"]
    plain, mirrored = products.sum() / 127**2, products @ MIRRORED_LAYOUT / 127**2
    strength, pose = 0.0, SAME_FRAME if plain >= mirrored else MIRRORED_FRAME
    if (
        max(plain, mirrored) > bars.frames
        and (framed := agreement(first, second, pose)) > bars.frames
    ):
        strength = framed
    if strength < COPY and (strength or not bars.framed_only):
        fitted, places = fit_pose(first, second)
        bar = max(bars.many if places > 6 else bars.few, strength)
        if places >= 4 and (found := agreement(first, second, fitted)) > bar:
            strength, pose = found, fitted
    if not strength:
        return None
    reason: Reason = "warped copy" if strength >= COPY else "overlapping views"
    if np.abs(pose - SAME_FRAME).max() < 0.03:
        reason = "fixed camera"
    return Link(a, b, reason, round(strength, 3), tuple(pose[:2].ravel().round(5).tolist()))
