"""Split a dataset, or cut it into folds, without breaking a scene."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, check_range
from firedata.core.samples import SPLITS, Split
from firedata.steps.declaration import Option, Seed, step

Ratios = str | Sequence[float]


def _parse_ratios(ratios: Ratios, flag: str = "--ratios") -> dict[Split, float]:
    try:
        values = list(map(float, re.split("[:,/]", ratios) if isinstance(ratios, str) else ratios))
    except ValueError, OverflowError:
        values = []
    if (
        len(values) not in (2, 3)
        or not all(v == 0 or 1e-9 <= v <= 1e12 for v in values)
        or not values[0]
    ):
        raise BadOption(f"{flag} is {ratios!r}. Give train:val:test or train:val, as in 8:1:1.")
    return {name: value for name, value in zip(SPLITS, values, strict=False) if value}


def _check_pattern(group_by: str, flag: str) -> None:
    from firedata.analysis.scenes.known import known_keys

    known_keys((), group_by)


@step(
    "Split by whole scenes, balancing classes, box sizes and sources.",
    panel=None,
    forecast="run",
    changes_boxes=True,
)
def split(
    data: Dataset,
    ratios: Annotated[
        Ratios, Option("train:val:test, or train:val.", check=_parse_ratios)
    ] = "8:1:1",
    *,
    group_by: Annotated[
        str | None,
        Option(
            "`folder`, or a regular expression whose match in a path names its scene.",
            check=_check_pattern,
        ),
    ] = None,
    keep_test: Annotated[bool, Option("Leave the test set as it is.")] = False,
    add: Annotated[
        Dataset | None, Option("New images to join SRC, whose own stay where they are.")
    ] = None,
    seed: Seed = 0,
) -> Dataset:
    """Give every real image a split, by whole scenes, balancing classes, box sizes and sources.

    `ratios` is train:val:test or train:val. `group_by` is `folder`, or a regular expression whose
    match in a file's path names its scene. `keep_test` leaves the test set as it is. `add` joins
    new images to `data`, whose own images then stay where they are. Generated images stay in
    train, or are left out if a parent of theirs is not there.
    """
    from firedata.steps.splitting.splits import split_by_scene

    return split_by_scene(data, _parse_ratios(ratios), group_by, keep_test, add, seed)


def folds(
    data: Dataset,
    k: int = 5,
    ratios: Ratios = "8:1:1",
    *,
    group_by: str | None = None,
    keep_test: bool = False,
    seed: int = 0,
) -> list[Dataset]:
    """`k` splits of `data` in which each scene outside test is val once.

    All have one test set: the share that `ratios` gives it, or with `keep_test` the present one.
    """
    from firedata.steps.splitting.splits import folds_by_scene

    check_range("--folds", k, 2, 50)
    return folds_by_scene(
        replace(data, anchors=None), k, _parse_ratios(ratios), group_by, keep_test, seed
    )
