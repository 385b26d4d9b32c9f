"""Open a dataset or a version for review, with the images that were rejected from it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_DECISIONS, DEFAULT_STORE, unique_names
from firedata.formats.decisions import Decision
from firedata.pipeline.datasets import read
from firedata.review.loading import to_fiftyone
from firedata.review.serving import check_port, serve
from firedata.review.syncing import decisions_in
from firedata.runtime.outputs import StrPath, check_output_file
from firedata.steps.deciding.applying import with_identities
from firedata.steps.deciding.record import Record, is_rejected
from firedata.store.folder import Store
from firedata.store.lineage import version_of
from firedata.store.manifest import Version


def view(
    data: Dataset,
    *,
    name: str | None = None,
    predictions: Sequence[StrPath] = (),
    doubts: StrPath | None = None,
    rejects: StrPath = DEFAULT_DECISIONS,
    store: StrPath = DEFAULT_STORE,
    port: int = 5151,
    browser: bool = True,
    ready: Callable[[str], None] = print,
    warn: Callable[[str], None] = print,
) -> int:
    """Open the App on loopback, and block until Ctrl-C. `ready` is given its address.

    What the reviewer decides is saved to `rejects` as they work, and `warn` is told if it cannot
    be. `doubts` is from `check-labels`. Returns the number of decisions.
    """
    check_port(port)
    check_output_file(rejects, data.inputs, ".json")
    decisions, opened = decisions_in(Path(rejects)), Store(store)
    if version := version_of(data, store):
        tags = [tag for tag, target in opened.tags().items() if target == version.id]
        name = name or " ".join(["version", *tags[:1], version.id])
        data = with_rejected(data, decisions, opened, version)
    dataset = to_fiftyone(data, name, predictions=predictions, rejects=rejects, doubts=doubts)
    return serve(dataset, Path(rejects).resolve(), port, browser, ready, warn)


def with_rejected(
    data: Dataset, decisions: Sequence[Decision], store: Store, version: Version
) -> Dataset:
    """A version plus the rejected images that it lacks, from other versions or from its sources."""
    data, record = with_identities(data), Record(decisions)
    absent = {d for d in decisions if is_rejected([d])} - {
        d for s in data.samples for d in record.about(s)
    }
    others = _other_datasets(store, version)
    while absent and (other := next(others, None)):
        found = [s for s in other.samples if absent.intersection(record.about(s))]
        absent -= {decision for sample in found for decision in record.about(sample)}
        names = unique_names([sample.name for sample in (*data.samples, *found)])[len(data) :]
        found = [replace(s, name=name) for s, name in zip(found, names, strict=True)]
        data = data.with_samples((*data.samples, *found)).with_classes(
            b.label for s in found for b in s.boxes
        )
    return data


def _other_datasets(store: Store, version: Version) -> Iterator[Dataset]:
    for other in store.versions():
        if other.id != version.id:
            yield store.load(other.id)
    for source in version.inputs:
        with suppress(
            FiredataError
        ):  # It may be gone, and its rejects then stay in the file alone.
            yield with_identities(read(source, unlabelled="negative", skip_bad=True))
