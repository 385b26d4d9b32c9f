"""Write or record a dataset, less whatever would leak into its train set."""

from collections.abc import Mapping, Sequence

from firedata.analysis.leaks import without_leaks
from firedata.core.dataset import Dataset
from firedata.core.names import DEFAULT_STORE
from firedata.formats.writing import Style, write_dataset, write_subfolders
from firedata.runtime.outputs import StrPath
from firedata.store.manifest import Version


def write(
    data: Dataset,
    out: StrPath,
    to: str = "yolo",
    *,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
    also: str | None = None,
    consume: bool = False,
    version: str | None = None,
    extra_files: Mapping[str, bytes] | None = None,
) -> Dataset:
    """Write `data` to the new folder `out`, which appears whole or not at all.

    `labels_only` leaves the images out. `first_id` is the first COCO category id. `also` adds the
    labels as `voc` or `coco` in a subfolder. `consume` moves generated images out of scratch space
    instead of copying them, which is faster, and means that `data` cannot be used again. `version`
    is recorded in the sidecar, and `extra_files` are written beside it. Returns the dataset under
    the names written, with a finding for each change.
    """
    style = Style(to, labels_only, first_id, consume)
    return write_dataset(without_leaks(data), out, style, overwrite, also, version, extra_files)


def write_folds(
    folds: Sequence[Dataset],
    out: StrPath,
    to: str = "yolo",
    *,
    overwrite: bool = False,
    labels_only: bool = False,
    first_id: int = 1,
) -> list[Dataset]:
    """Write each dataset to `out/fold1`, `out/fold2` and so on."""
    named = {f"fold{number}": without_leaks(fold) for number, fold in enumerate(folds, 1)}
    return write_subfolders(named, out, Style(to, labels_only, first_id), overwrite)


def commit(
    data: Dataset, store: StrPath = DEFAULT_STORE, *, message: str = "", tag: str | None = None
) -> Version:
    """Record a dataset. If the store already has that content, returns the version it has."""
    from firedata.store import history
    from firedata.store.folder import Store

    if tag is not None:
        history.check_tag(tag)
    opened = Store(store)
    history.check_apart(opened, data.inputs)
    with opened.job() as job:
        return history.record(without_leaks(data), opened, job, tag, message=message)
