"""Train the quick detector on the checked images, to predict the unchecked ones."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

from firedata.analysis.labels.sightings import folds_of
from firedata.core.samples import Sample
from firedata.core.sightings import Sighting, fused
from firedata.models.lessons import Lesson, steps_for

if TYPE_CHECKING:
    from firedata.models.detector import Detector

_FOLDS = 4
_VIEWS, _MOST_SHOWN = 4, 2000  # Few teachers are shown in several views.


def taught(
    detector: Detector,
    teachers: Sequence[Sample],
    guessed: Sequence[Sample],
    targets: Sequence[Sample],
    seed: int,
) -> tuple[list[Sighting], list[Sighting]]:
    """Each teacher as seen by a head that never saw its scene, and each target as seen by all.

    Every head also learns from the `guessed` images, which an earlier round labelled.
    """
    folds, lessons = folds_of(teachers, _FOLDS, seed), []
    views = min(max(_MOST_SHOWN // len(teachers), 1), _VIEWS)
    for fold in range(folds.max() + 1):
        train = [(s, views) for s in compress(teachers, folds != fold)] + [(s, 1) for s in guessed]
        asked = [*targets, *compress(teachers, folds == fold)]
        steps = steps_for(sum(count for _, count in train))
        lessons.append(Lesson(train, asked, steps, seed * _FOLDS + fold))
    found = detector.learn_and_predict(lessons)
    held_out = [iter(sightings[len(targets) :]) for sightings in found]
    agreed = [fused([sightings[item] for sightings in found]) for item in range(len(targets))]
    return [next(held_out[fold]) for fold in folds], agreed
