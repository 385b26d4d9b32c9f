"""Seeded random draws, the same for any number of workers, and counts of images to generate."""

import re
from collections.abc import Sequence
from random import Random

from firedata.core.errors import BadOption

Count = int | str  # A number of images, or a multiple of the real train images such as "0.5x".

MAX_COUNT = 10_000_000


def rng_for(seed: int, step: str, index: int | str = 0) -> Random:
    return Random(f"{seed}/{step}/{index}")


def resolve_count(count: Count, train_images: int, option: str) -> int:
    """Turn a count into a number. A multiple above 0 gives at least one image."""
    text = str(count).strip()
    if re.fullmatch(r"\d{1,30}", text):
        number = int(text)
    elif re.fullmatch(r"(\d{1,30}(\.\d*)?|\.\d+)x", text):
        share = float(text[:-1]) * train_images
        number = max(round(share), 1) if share else 0
    else:
        raise BadOption(
            f"{option} is {text!r}. Give a number of images such as 200, or a multiple of the "
            "train set such as 0.5x."
        )
    if number > MAX_COUNT:
        raise BadOption(f"{option} asks for {number:,} images; the limit is {MAX_COUNT:,}.")
    return number


def weighted_draws(weights: Sequence[float], draws: int, rng: Random) -> list[int]:
    """Draw indices in proportion to their weights, each within one of its exact share."""
    order = list(range(len(weights)))
    rng.shuffle(order)
    scale, reached = draws / sum(weights), rng.random()
    dealt: list[int] = []
    for index in order:
        reached += weights[index] * scale
        dealt += [index] * (int(reached) - len(dealt))
    return (dealt + order)[:draws]
