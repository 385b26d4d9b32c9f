from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Fire,
    Reading,
    Running,
    Seed,
    Sources,
    option,
)
from firedata.cli.terminal import print_json, say


def fit_keyer(
    sources: Sources,
    masks: Annotated[Path, option("A folder of <image stem>.png, with flame in white.")],
    out: Annotated[Path, option("The weights file, for --keyer.", "-o", "--out")],
    reading: Reading,
    running: Running,
    fire: Fire = None,
    credit: Annotated[str, option("Whose masks these are; kept in the file.")] = "",
    seed: Seed = 0,
) -> None:
    """Fit the flame keyer to masks of your own."""
    firedata.fit_keyer(reading.read(sources), masks, out, fire=fire, credit=credit, seed=seed)
    if running.json:
        print_json({"out": out})
    else:
        say(f"Wrote the weights to {out}. Use them with --keyer.", "bold green")
