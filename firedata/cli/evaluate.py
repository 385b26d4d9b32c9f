from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import firedata
from firedata.cli.options import (
    Overwrite,
    Reading,
    Running,
    Seed,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say, table
from firedata.core.names import counted

if TYPE_CHECKING:
    from firedata.analysis.evaluation.scorer import Scores


def evaluate(
    sources: Sources,
    predictions: Annotated[
        list[Path], option("A folder of YOLO txt with confidences, or COCO results. Repeatable.")
    ],
    reading: Reading,
    running: Running,
    split: Annotated[str | None, option("Defaults to test, or else val, or else train.")] = None,
    confidence: Annotated[float, option("A threshold to score beside the best one.")] = 0.25,
    recall: Annotated[float, option("The recall at which to count false alarms.")] = 0.9,
    tiles: Annotated[str | None, option("SRC as `tile` cut it, for predictions on tiles.")] = None,
    resamples: Annotated[int, option("Bootstrap draws of scenes for the intervals.")] = 500,
    first_id: Annotated[int | None, option("The first category id, if in doubt.")] = None,
    out: Annotated[Path | None, option("A folder for curves and pictures.", "-o", "--out")] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
) -> None:
    """Score a detector's predictions against a split."""
    from msgspec.structs import asdict

    from firedata.cli.summaries import show_findings

    found = firedata.evaluate(
        reading.read(sources),
        predictions,
        split,
        tiles=reading.read([tiles]) if tiles else None,
        confidence=confidence,
        recall=recall,
        resamples=resamples,
        first_id=first_id,
        out=out,
        overwrite=overwrite,
        seed=seed,
    )
    if running.json:
        print_json(asdict(found.results[0]) | asdict(found))
        return
    images, scenes = counted(found.images, "image{s}"), counted(found.scenes, "scene{s}")
    say(f"{found.split}: {images} in {scenes}", "bold")
    columns = [_column(scores, found.negatives, recall) for scores in found.results]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    names = [scores.predictions for scores in found.results]
    table(["", *names], [row for row in rows if any(value is not None for value in row[1:])])
    show_findings([finding for scores in found.results for finding in scores.findings])
    if out:
        say(f"\nWrote curves and pictures to {out}. True boxes are cyan, predicted ones magenta.")


def _column(scores: Scores, negatives: int, recall: float) -> dict[str, object]:
    from statistics import median_low

    def span(interval: tuple[float, float] | None) -> str | None:
        return "{:.3f} to {:.3f}".format(*interval) if interval else None

    given, chosen = scores.at_confidence, scores.at_recall
    waits = [delay.frames for delay in scores.delays if delay.frames is not None]
    return {
        "mAP@0.5": scores.map50,
        "  95% interval": span(scores.map50_interval),
        "  gain over the first": span(scores.map50_gain_interval),
        "  small objects": scores.small_map50,
        **{f"  AP of {label}": score.ap50 for label, score in scores.classes.items()},
        "mAP@0.5:0.95": scores.map50_95,
        "best F1": scores.f1,
        "  at confidence": scores.confidence,
        "  precision": scores.precision,
        "  recall": scores.recall,
        f"  alarms on {negatives:,} negatives": scores.false_alarms,
        f"F1 at confidence {given.confidence:g}": given.f1,
        "  precision ": given.precision,
        "  recall ": given.recall,
        f"  alarms on {negatives:,} negatives ": given.false_alarms,
        f"confidence for a recall of {recall:g}": chosen.confidence if chosen else "not reached",
        f"  alarms on {negatives:,} negatives  ": chosen and chosen.false_alarms,
        f"fires found in {len(scores.delays):,} sequences": len(waits) if scores.delays else None,
        "  frames until then, median": median_low(waits) if waits else None,
        "images outside the split": scores.other_images or None,
    }
