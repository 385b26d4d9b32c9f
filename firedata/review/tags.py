"""Carry a reviewer's tags out of FiftyOne, and across reopenings."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from firedata.core.samples import SPLITS
from firedata.review.database import fiftyone
from firedata.runtime.outputs import StrPath, write_file
from firedata.steps.cleaning.rejects import Exclusion, encode_exclusions, load_exclusions

REJECT = "reject"
TRUTH = "ground_truth"
KEY = "firedata_key"  # On each sample and box: the entry that would exclude it, as JSON.


def key_of(entry: Exclusion) -> str:
    return msgspec.json.encode(entry).decode()


def without_digest(key: str) -> str:
    """The key that format 1 gave to the same source file, or to the same box of it."""
    entry = msgspec.json.decode(key, type=Exclusion)
    return key_of(msgspec.structs.replace(entry, sha256="")) if entry.bytes else key


def listed_keys(file: Path) -> set[str]:
    return set(map(key_of, load_exclusions(file))) if file.exists() else set()


def reviewer_tags(dataset: Any) -> dict[str, set[str]]:
    """The tags on samples and true boxes, less the split tags, by key."""
    tags: dict[str, set[str]] = defaultdict(set)
    own = fiftyone().ViewField("tags").difference(list(SPLITS)).length() > 0
    for key, found in zip(*dataset.match(own).values([KEY, "tags"]), strict=True):
        tags[key] |= set(found) - set(SPLITS)
    paths = [f"{TRUTH}.detections.{field}" for field in (KEY, "tags")]
    for keys, tag_lists in zip(*dataset.filter_labels(TRUTH, own).values(paths), strict=True):
        for key, found in zip(keys, tag_lists, strict=True):
            tags[key] |= set(found)
    return {key: found for key, found in tags.items() if key}  # A box drawn in the App has none.


def save_rejects(dataset: Any, file: StrPath) -> int:
    """Write what is tagged `reject` to an exclusion list. Returns the list's length.

    Entries about images that are not in this FiftyOne dataset stay.
    """
    path = Path(file)
    before = listed_keys(path)
    rejected = {key for key, tags in reviewer_tags(dataset).items() if REJECT in tags}
    keys = before - set(map(without_digest, rejected)) | rejected
    if untagged := sorted(before - rejected):
        for field in (KEY, f"{TRUTH}.detections.{KEY}"):
            keys -= set(dataset.match({field: {"$in": untagged}}).distinct(field)) - rejected
    if keys != before:
        write_file(path, encode_exclusions(msgspec.json.decode(k, type=Exclusion) for k in keys))
    return len(keys)
