"""Give flames that have only a box a mask."""

from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.runtime.outputs import StrPath
from firedata.steps.declaration import Option, step


@step("Give each train flame that has only a box a keyed mask.", changes_boxes=True)
def segment(
    data: Dataset,
    *,
    keyer: Annotated[
        StrPath, Option("`learned`, `rule`, or a file from fit-keyer.", words=("learned", "rule"))
    ] = "learned",
    fire: Annotated[
        str | None, Option("The classes that mark flames, if their names do not say.")
    ] = None,
) -> Dataset:
    """Key the fire boxes of the real train images. Those then count as labelled by a model.

    No box moves. One in which no flame is found gets no mask, and nor do val and test.
    """
    from firedata.steps.synthesis.segmenting import with_keyed_masks

    return with_keyed_masks(data, keyer, fire)
