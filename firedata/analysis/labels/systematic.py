"""Faults of a whole source: a class that it never labels, or two that it has swapped."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from firedata.analysis.labels.clues import Case, means_in
from firedata.analysis.labels.colours import FLAME
from firedata.analysis.scenes.links import members_by_label
from firedata.core.findings import Finding, Kind
from firedata.core.kinds import is_fire, is_smoke

_SURE = 0.6  # A class is seen in an image that has a cell with this much evidence.
_FEWEST = 5  # Boxes of each class that it takes to call two swapped.


def source_faults(
    sources: Sequence[str], cases: Sequence[Case], classes: tuple[str, ...]
) -> list[Finding]:
    """One finding for each source and fault. `sources` names the source of each case."""
    findings: list[Finding] = []
    for members in members_by_label(sources):
        source, own = sources[members[0]], [cases[item] for item in members]
        findings += [Finding(Kind.UNLABELLED_CLASS, source, d) for d in _unlabelled(own, classes)]
        findings += [Finding(Kind.SWAPPED_CLASSES, source, d) for d in _swapped(own, classes)]
    return findings


def _unlabelled(cases: Sequence[Case], classes: tuple[str, ...]) -> Iterator[str]:
    labelled = {int(label) for case in cases for label in case.labels[:, 0]}
    seen = np.sum([case.sighting.evidence.max(axis=(1, 2)) > _SURE for case in cases], axis=0)
    for number, label in enumerate(classes):
        unchecked = not any(case.checked[number] for case in cases)
        if labelled and number not in labelled and (unchecked or seen[number] > len(cases) / 10):
            yield f"it has no {label} box, and {seen[number]} of its {len(cases)} images show some"


def _swapped(cases: Sequence[Case], classes: tuple[str, ...]) -> Iterator[str]:
    """A model learns the swap of a large source, so fire and smoke are told apart by colour."""
    own = np.concatenate([case.labels[:, 0] for case in cases])
    present = [number for number in range(len(classes)) if (own == number).sum() >= _FEWEST]
    evidence = np.vstack([means_in(case.labels[:, 1:], case.sighting.evidence) for case in cases])
    flame = np.vstack([means_in(case.labels[:, 1:], case.colours) for case in cases])[:, FLAME]
    for pair in combinations(present, 2):
        first, second = sorted(pair, key=lambda number: not is_fire(classes[number]))
        one, other = classes[first], classes[second]
        if is_fire(one) and is_smoke(other):
            duller = np.searchsorted(np.sort(flame[own == first]), flame[own == second] - 1)
            if (share := duller.mean() / (own == first).sum()) > 0.75:
                yield f"{other} boxes are more flame-like than {one} boxes, in {share:.0%} of pairs"
            continue
        leaning = evidence[:, second] - evidence[:, first]
        share = min((leaning[own == first] > 0).mean(), (leaning[own == second] < 0).mean())
        if share > 0.6:
            yield f"at least {share:.0%} of its {one} and {other} boxes look like the other class"
