"""Apply a reviewer's decisions."""

from pathlib import Path
from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.steps.declaration import Option, step


@step("Apply a review: its rejects and corrections.", panel="Read and clean", forecast="run")
def exclude(
    data: Dataset,
    *,
    file: Annotated[Path | None, Option("The decisions that `view` writes.")] = None,
) -> Dataset:
    """Leave out what `file` rejects, and correct the labels as it says.

    All that was generated from a rejected or corrected image is left out too.
    """
    from firedata.steps.deciding.applying import with_decisions

    return data if file is None else with_decisions(data, Path(file))
