"""Split a dataset, or cut it into folds, without breaking a scene."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError, check_range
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
    from firedata.analysis.scenes.known import known_links

    known_links((), group_by)


def _kept_splits(data: Dataset, keep_test: bool, reshuffle: bool) -> list[Split]:
    if keep_test and reshuffle:
        raise BadOption("--reshuffle cannot go with --keep-test, which already chooses val anew.")
    if keep_test and not data.real("test"):
        raise FiredataError("--keep-test needs a test set, and the dataset has none.")
    return [] if reshuffle else [name for name in SPLITS[1:] if data.real(name)]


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
    scenes: Annotated[
        Path | None, Option("A YAML file that joins or parts scenes, by naming them.")
    ] = None,
    keep_test: Annotated[bool, Option("Keep the test set alone, and choose val anew.")] = False,
    reshuffle: Annotated[
        bool, Option("Split all images anew, though the source has a val or test set.")
    ] = False,
    add: Annotated[
        Dataset | None, Option("New images to join SRC, whose own stay where they are.")
    ] = None,
    seed: Seed = 0,
) -> Dataset:
    """Give every real image a split, by whole scenes, balancing classes, box sizes and sources.

    `ratios` is train:val:test or train:val. `group_by` is `folder`, or a regular expression whose
    match in a file's path names its scene. `scenes` is a YAML file of names, each with a list of
    images: those of one name are joined, and those of two are parted. A val or test set that
    `data` has stays, and its relatives in train are left out. `keep_test` keeps test alone, and
    `reshuffle` neither. `add` joins new images to train and val. Generated images stay in train,
    or are left out if a parent of theirs is not there.
    """
    from firedata.steps.splitting.splits import split_by_scene

    if reshuffle and add is not None:
        raise BadOption("--reshuffle cannot go with --add, which moves no image.")
    kept = _kept_splits(data, keep_test, reshuffle)
    if keep_test and add is None:
        kept = ["test"]
    return split_by_scene(data, _parse_ratios(ratios), group_by, kept, add, scenes, seed)


def folds(
    data: Dataset,
    k: int = 5,
    ratios: Ratios = "8:1:1",
    *,
    group_by: str | None = None,
    scenes: Path | None = None,
    keep_test: bool = False,
    reshuffle: bool = False,
    seed: int = 0,
) -> list[Dataset]:
    """`k` splits of `data` in which each scene outside test is val once.

    All have one test set: that of `data`, which `keep_test` requires. If it has none, or with
    `reshuffle`, test gets the share that `ratios` gives it.
    """
    from firedata.analysis.scenes.rulings import with_rulings
    from firedata.steps.splitting.splits import folds_by_scene

    check_range("--folds", k, 2, 50)
    keep_test = "test" in _kept_splits(data, keep_test, reshuffle)
    data = with_rulings(data, scenes)
    return folds_by_scene(
        replace(data, anchors=None), k, _parse_ratios(ratios), group_by, keep_test, seed
    )
