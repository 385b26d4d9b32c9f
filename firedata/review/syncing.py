"""Keep a FiftyOne dataset and a decisions file in step.

Beside each sample, MongoDB holds the state in which it was last seen. Only a change from that is a
decision, so the App never brings back what the file no longer says, and what a killed viewer had
not yet written is found at the next start.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock
from msgspec import json

from firedata.core.errors import FiredataError
from firedata.core.samples import Sample
from firedata.formats.decisions import Decision, encode_decisions, load_decisions
from firedata.review.database import fiftyone, own_folder
from firedata.review.documents import Document, fields_for, state_in
from firedata.review.states import State, revised, state_of
from firedata.runtime.outputs import StrPath, write_file
from firedata.steps.deciding.record import Record

OURS = "firedata"  # A dataset's tag, its key in `info`, and the collection of states.

_CLOCK_SLACK = timedelta(seconds=5)


def decisions_in(file: Path) -> list[Decision]:
    return load_decisions(file) if file.exists() else []


@contextmanager
def locked() -> Iterator[None]:
    """Held by whichever viewer is changing a decisions file or rebuilding a dataset."""
    with FileLock(own_folder() / "lock", is_singleton=True):
        yield


def file_of(dataset: Any) -> Path | None:
    """The decisions file that a FiftyOne dataset is a view of."""
    info = dataset.info.get(OURS)
    return Path(info["file"]) if isinstance(info, dict) else None


def _states() -> Any:
    return fiftyone().core.odm.get_db_conn()[OURS]


def remember(dataset: Any, rows: Iterable[tuple[str, Sample, State]]) -> None:
    """Start a dataset's states afresh, from each FiftyOne id, its sample and what is shown."""
    from bson import ObjectId

    _states().delete_many({"dataset": dataset.name})
    documents = [
        {
            "_id": ObjectId(key),
            "dataset": dataset.name,
            "sample": json.encode(sample),
            "state": json.encode(state),
        }
        for key, sample, state in rows
    ]
    if documents:
        _states().insert_many(documents)


class Syncer:
    def __init__(self, dataset: Any, file: Path) -> None:
        self._dataset, self._file = dataset, file
        self._classes = tuple(dataset.info[OURS]["classes"])
        self._samples: dict[Any, Sample] = {}  # By FiftyOne's id.
        self._since = datetime.min.replace(tzinfo=UTC)
        self.decisions: list[Decision] = []

    def sync(self) -> bool:
        """Save the App's changes, and show the file's. Returns whether the App must redraw."""
        with locked():
            started, collection = datetime.now(UTC), self._dataset._sample_collection
            record = Record(decisions_in(self._file))
            documents = {
                d["_id"]: d for d in collection.find({"last_modified_at": {"$gte": self._since}})
            }
            if documents.keys() - self._samples.keys():
                rows = _states().find({"dataset": self._dataset.name})
                self._samples = {
                    row["_id"]: json.decode(row["sample"], type=Sample) for row in rows
                }
            record = self._saved(record, documents.values())
            if news := set(record.decisions) ^ set(self.decisions):
                touched = Record(news)
                keys = [
                    k for k, s in self._samples.items() if k not in documents and touched.about(s)
                ]
                others = list(collection.find({"_id": {"$in": keys}}))
                record = self._saved(record, others)
                documents |= {document["_id"]: document for document in others}
            redraw = [
                self._show(d, seen, record) for d, seen in self._with_states(documents.values())
            ]
            self.decisions, self._since = record.decisions, started - _CLOCK_SLACK
            return any(redraw)

    def _with_states(self, documents: Iterable[Document]) -> Iterator[tuple[Document, State]]:
        by_key = {document["_id"]: document for document in documents}
        for row in _states().find({"_id": {"$in": list(by_key)}}, ["state"]).to_list():
            yield by_key[row["_id"]], json.decode(row["state"], type=State)

    def _saved(self, record: Record, documents: Iterable[Document]) -> Record:
        """The record with what has changed in these samples, which is then in the file too."""
        revisions: dict[Any, tuple[list[Decision], list[Decision]]] = {}
        for document, seen in self._with_states(documents):
            sample = self._samples[document["_id"]]
            if (state := state_in(document, sample.image)[0]) != seen:
                source = sample.name if sample.generated else sample.root  # Tiles share theirs.
                old, new = revisions.get(source) or (record.about(sample),) * 2
                revisions[source] = old, revised(sample, new, seen, state)
        if all(old == new for old, new in revisions.values()):
            return record
        replaced = {decision for old, _ in revisions.values() for decision in old}
        decisions = [decision for decision in record.decisions if decision not in replaced]
        decisions += dict.fromkeys(decision for _, new in revisions.values() for decision in new)
        write_file(self._file, encode_decisions(decisions))
        return Record(decisions)

    def _show(self, document: Document, seen: State, record: Record) -> bool:
        """Make a sample show the record. One that already does is left alone, for its editor."""
        sample = self._samples[document["_id"]]
        decisions, (state, carried) = record.about(sample), state_in(document, sample.image)
        wanted, shown = state_of(sample, decisions, self._classes), False
        if carried or not _alike(wanted, state) or (document["judged"] and not decisions):
            fields = fields_for(sample, decisions, wanted, document)
            plain = {
                name: v.to_dict() if hasattr(v, "to_dict") else v for name, v in fields.items()
            }
            unchanged = {key: document[key] for key in ("_id", "last_modified_at")}
            update = {"$set": plain | {"last_modified_at": datetime.now(UTC)}}
            shown = bool(
                self._dataset._sample_collection.update_one(unchanged, update).matched_count
            )
        if (state := wanted if shown else state) != seen:
            _states().update_one({"_id": document["_id"]}, {"$set": {"state": json.encode(state)}})
        return shown


def _alike(first: State, second: State) -> bool:
    return (first.tags, first.checked, first.scene, first.marks.keys()) == (
        second.tags,
        second.checked,
        second.scene,
        second.marks.keys(),
    ) and all(
        mark.lies_as(other := second.marks[name]) and mark.tags == other.tags
        for name, mark in first.marks.items()
    )


def save_rejects(dataset: Any, file: StrPath) -> int:
    """Write what was decided in a dataset from `to_fiftyone` to a decisions file.

    The dataset is a view of that file from then on. Entries about other images stay. Returns the
    number of entries.
    """
    target = Path(file).resolve()
    listed = decisions_in(target)
    with locked():
        if (own := file_of(dataset)) is None:
            raise FiredataError(f"{dataset.name} was not made by this release's `to_fiftyone`.")
        (syncer := Syncer(dataset, own)).sync()
        if own != target:
            write_file(target, encode_decisions(dict.fromkeys([*listed, *syncer.decisions])))
            dataset.info[OURS]["file"] = str(target)
            dataset.save()
            (syncer := Syncer(dataset, target)).sync()
    dataset.reload()
    return len(syncer.decisions)
