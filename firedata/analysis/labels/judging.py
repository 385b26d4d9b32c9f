"""Learn what a faulty label looks like in this dataset, from damaged copies of its own labels.

So the doubts suit any detector's confidences, and any labeller's habits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedata.analysis.labels.clues import Case, Clues
from firedata.analysis.labels.damage import MISSING, SOUND, Example, bad_labels, lost_label
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map, single_threaded_libraries

_DAMAGES, _MOST_FOR_EACH = 4000, 12  # Copies that are damaged: in all, and of one image.
_FOLDS = 4
_PRIOR = 0.025  # The share of images that is taken to have each fault, before looking.
_LEAST_FOR_TREES = 300  # Given boxes to learn from. On fewer, the linear model judges alone.
_OWN_WEIGHTS = 4  # So many classes, the commonest, have weights of their own.


class Doubts(NamedTuple):
    labels: Array  # (labels, 4): the chance of each verdict, from SOUND to MISPLACED.
    missing: Array  # For each box of the sighting, the chance that it is a missing label.

    def overall(self) -> float:
        """From 0 to 1, the chance that the image has a fault."""
        chances = np.append(1 - self.labels[:, SOUND], self.missing).clip(0, 1 - 1e-9)
        odds = float((chances / (1 - chances)).sum())
        return odds / (1 + odds)


def doubts_about(cases: Sequence[Case], seed: int) -> list[Doubts]:
    """The doubts about each case, from classifiers that did not learn from it."""
    rng = np.random.default_rng(seed % 2**64)
    sizes = np.vstack([[0.3, 0.3], *(case.labels[:, 3:] - case.labels[:, 1:3] for case in cases)])
    sizes = sizes[rng.integers(len(sizes), size=256)]
    drawn = np.resize(rng.permutation(len(cases)), min(_DAMAGES, len(cases) * _MOST_FOR_EACH))
    jobs = [(cases[item], sizes, int(rng.integers(2**62))) for item in drawn.tolist()]
    rows, labels, sighted = zip(
        *parallel_map(_as_given, cases, "Weighing labels", bound="python"), strict=True
    )
    bad, lost = zip(*parallel_map(_damaged, jobs, "Weighing faults", bound="python"), strict=True)
    verdicts, gaps = _chances(labels, bad, drawn, 4), _chances(sighted, lost, drawn, 2)
    doubts = []
    for item, case in enumerate(cases):
        doubts.append(Doubts(verdicts[item], np.zeros(len(case.sighting.boxes))))
        scores = case.sighting.boxes[rows[item], 5]  # All that there is to go by, with no label.
        doubts[-1].missing[rows[item]] = (
            gaps[item][:, MISSING] if any(lost) else scores * (not len(case.labels))
        )
    return doubts


def _as_given(case: Case) -> tuple[Array, list[Example], list[Example]]:
    clues = Clues(case)
    rows = clues.candidates()
    labels = zip(clues.of_labels(), case.labels[:, 0], strict=True)
    sighted = zip(clues.of_sighted(rows), case.sighting.boxes[rows, 0], strict=True)
    return (
        rows,
        [Example(m, int(c), SOUND) for m, c in labels],
        [Example(m, int(c), SOUND) for m, c in sighted],
    )


def _damaged(job: tuple[Case, Array, int]) -> tuple[list[Example], list[Example]]:
    case, sizes, seed = job
    rng = np.random.default_rng(seed)
    return bad_labels(case, sizes, rng), lost_label(case, rng)


@single_threaded_libraries()
def _chances(
    given: Sequence[list[Example]], damaged: Sequence[list[Example]], drawn: Array, kinds: int
) -> list[Array]:
    """For each image, (boxes, kinds) chances. `damaged` go with the images in `drawn`."""
    counts = [len(examples) for examples in (*given, *damaged)]
    owners = np.repeat(np.append(np.arange(len(given)), drawn), counts)
    examples = [example for part in (*given, *damaged) for example in part]
    measures, labels, truth = (np.array([e[column] for e in examples]) for column in range(3))
    chances = np.eye(kinds)[np.zeros(len(truth), int)]
    copies = len(drawn) / len(np.unique(drawn))

    def judge(fold: int) -> None:
        asked = (owners % _FOLDS == fold) & (truth == SOUND)
        taught = (owners % _FOLDS != fold) & np.isin(owners, drawn)
        present = np.unique(truth[taught])
        if asked.any() and len(present) > 1 and present[0] == SOUND:
            odds = _odds(measures, labels, truth, taught, asked)
            odds[:, 1:] *= _PRIOR / copies
            chances[np.ix_(asked, present)] = odds / odds.sum(axis=1, keepdims=True)

    parallel_map(judge, range(_FOLDS), "")
    return np.split(chances[truth == SOUND], np.cumsum(counts[: len(given) - 1]))


def _odds(measures: Array, labels: Array, truth: Array, taught: Array, asked: Array) -> Array:
    """(asked, verdicts present) relative odds, by classifiers that learn from the `taught` rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    scaled = (measures - measures.mean(axis=0)) / (measures.std(axis=0) + 1e-6)
    members = labels[:, None] == np.argsort(-np.bincount(labels), kind="stable")[:_OWN_WEIGHTS]
    plain = np.hstack([members, scaled])
    by_class = np.hstack([plain, *(scaled * member[:, None] * 0.7 for member in members.T)])
    linear = LogisticRegression(alpha=10, max_iter=500, tol=1e-3)
    trees = HistGradientBoostingClassifier(
        max_iter=60,
        max_leaf_nodes=12,
        l2_regularization=3,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    models = [
        (linear, by_class),
        *[(trees, plain)] * bool((truth[taught] == SOUND).sum() >= _LEAST_FOR_TREES),
    ]
    chances = [
        model.fit(rows[taught], truth[taught]).predict_proba(rows[asked]) for model, rows in models
    ]
    odds: Array = np.prod(chances, axis=0, dtype=float) ** (1 / len(models)) + 1e-12
    return odds
