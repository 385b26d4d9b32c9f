"""Precision-recall curves, and the images on which a detector did worst."""

from collections.abc import Mapping, Sequence

import numpy as np

from firedata.analysis.evaluation.matching import Matches, precision_curves
from firedata.analysis.evaluation.scores import Sweep
from firedata.core.boxes import Box
from firedata.core.samples import Sample
from firedata.imaging.plots import curve_plot
from firedata.imaging.sheets import boxed, sheet

_WORST = 12
_ROLES = ("true", "predicted")


def pictures(
    samples: Sequence[Sample],
    predictions: Mapping[str, Sequence[Box]],
    matches: Mapping[str, Matches],
    sweep: Sweep,
) -> dict[str, bytes]:
    """PNGs by file name. True boxes are cyan, and those predicted at the best F1 magenta."""
    curves = {
        label: precision_curves(found, np.ones(len(samples)))[0].tolist()
        for label, found in matches.items()
        if found.truths.any()
    }
    files = {"precision-recall.png": curve_plot(curves)}
    least = sweep.best().confidence
    for name, errors in zip(("misses", "false-alarms"), sweep.errors(least), strict=True):
        worst = [samples[i] for i in np.argsort(-errors, kind="stable")[:_WORST] if errors[i]]
        drawn = []
        for sample in worst:
            found = [p for p in predictions.get(sample.name, ()) if (p.score or 0) >= least]
            boxes = [Box("true", box.xyxy) for box in sample.boxes]
            boxes += [Box("predicted", prediction.xyxy) for prediction in found]
            drawn.append(boxed(sample.image, boxes, _ROLES, 300))
        if worst:
            names = [sample.name[-32:] for sample in worst]
            files[f"{name}.png"] = sheet(drawn, names, 4)
    return files
