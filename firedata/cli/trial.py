from typing import Annotated

import firedata
from firedata.cli.options import Backbone, Reading, Running, Seed, Sources, option
from firedata.cli.terminal import print_json, say, table
from firedata.core.names import counted, unique_names
from firedata.models.lessons import DEFAULT_BACKBONE


def trial(
    sources: Sources,
    reading: Reading,
    running: Running,
    test: Annotated[
        str | None, option("Defaults to the first dataset's test, or else val.")
    ] = None,
    seeds: Annotated[int, option("How many times to train on each.")] = 3,
    steps: Annotated[int | None, option("Defaults to what the largest dataset needs.")] = None,
    backbone: Backbone = DEFAULT_BACKBONE,
    seed: Seed = 0,
) -> None:
    """Train a quick detector on each dataset, and compare them on one test set."""
    from msgspec.structs import asdict

    found = firedata.trial(
        {
            name: reading.read([source])
            for name, source in zip(unique_names(sources), sources, strict=True)
        },
        reading.read([test]) if test else None,
        seeds=seeds,
        steps=steps,
        backbone=backbone,
        seed=seed,
    )
    if running.json:
        print_json(asdict(found.results[0]) | asdict(found))
        return
    images, scenes = counted(found.images, "image{s}"), counted(found.scenes, "scene{s}")
    say(f"Scored on {images} in {scenes}, after {found.steps:,} steps, over {seeds} seeds", "bold")
    rows = [
        [
            scores.predictions,
            scores.map50,
            *(score.ap50 for score in scores.classes.values()),
            scores.map50_gain,
            scores.map50_gain_interval and "{:+.3f} to {:+.3f}".format(*scores.map50_gain_interval),
            scores.verdict,
        ]
        for scores in found.results
    ]
    table(["", "mAP@0.5", *found.results[0].classes, "gain", "95% interval", "verdict"], rows)
