"""Move versions and tags between a store and a remote."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

import msgspec

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_STORE
from firedata.runtime.outputs import StrPath
from firedata.runtime.parallel import parallel_map
from firedata.store import history, manifest
from firedata.store.checksums import Damaged
from firedata.store.folder import Store
from firedata.store.objects import is_stored, make_folders, put_content
from firedata.store.remotes import Index, Remote

_PACK_BYTES = 16 << 20
_MANIFEST = re.compile(rf"([0-9a-f]{{{manifest.ID_LENGTH}}})\.jsonl")


class Moved(NamedTuple):
    """What the other side lacked."""

    versions: list[str]
    tags: list[str]
    images: int
    bytes: int


def push(url: str, store: StrPath = DEFAULT_STORE) -> Moved:
    """Send the versions and tags that the remote at an fsspec URL lacks.

    Nothing is sent if a tag would move. A push that was stopped goes on where it was.
    """
    opened = Store(store).require()
    with opened.job(), Remote.at(url) as remote:
        tags = _new_tags(opened.tags(), remote.tags(), remote)
        remote.claim()
        versions = sorted(set(opened.ids()) - set(_versions(remote)))
        sizes = _sizes(map(opened.load, versions))
        for index in parallel_map(remote.index, remote.packs() if sizes else [], "Listing packs"):
            for digest, _ in index:
                sizes.pop(digest, None)
        parallel_map(partial(_send, opened, remote), list(_in_packs(sizes)), "Sending packs")
        for version_id in versions:
            remote.put(
                f"versions/{version_id}.jsonl", opened.manifest_path(version_id).read_bytes()
            )
        for name, target in tags.items():  # Someone may have pushed the same name meanwhile.
            _new_tags({name: target}, {name: remote.put_tag(name, target)}, remote)
    return Moved(versions, list(tags), len(sizes), sum(sizes.values()))


def pull(url: str, store: StrPath = DEFAULT_STORE) -> Moved:
    """Fetch the versions and tags that the store lacks, checking every byte against its digest.

    Nothing is fetched if a tag would move. A pull that was stopped goes on where it was.
    """
    opened = Store(store)
    with Remote.at(url) as remote:
        if not remote.known:
            raise FiredataError(f"Nothing has been pushed to {remote.shown}.")
        tags = _new_tags(remote.tags(), opened.tags(), remote)  # Read first: theirs are then whole.
        versions = sorted(set(_versions(remote)) - set(opened.ids()))
        with opened.job() as job:
            contents = {name: remote.get(f"versions/{name}.jsonl") for name in versions}
            sizes = _sizes(_checked(name, content, remote) for name, content in contents.items())
            sizes = {d: n for d, n in sizes.items() if not is_stored(opened.object_path(d), n)}
            packs, absent = remote.packs() if sizes else [], set(sizes)
            jobs = []
            for pack, index in zip(
                packs, parallel_map(remote.index, packs, "Listing packs"), strict=True
            ):
                if wanted := absent.intersection(digest for digest, _ in index):
                    jobs.append((pack, index, wanted))
                    absent -= wanted
            if absent:
                raise Damaged(f"{remote.shown} lacks {len(absent):,} images of its versions.")
            make_folders(opened, sizes)
            parallel_map(partial(_fetch, opened, job, remote), jobs, "Fetching packs")
            opened.mark()
            for name, content in contents.items():
                opened.put_file(opened.manifest_path(name), [content], job)
    for name, target in tags.items():
        history.tag(target, name, opened.root)
    return Moved(versions, list(tags), len(sizes), sum(sizes.values()))


def _versions(remote: Remote) -> list[str]:
    return [found[1] for name in remote.names("versions") if (found := _MANIFEST.fullmatch(name))]


def _new_tags(given: Mapping[str, str], held: Mapping[str, str], remote: Remote) -> dict[str, str]:
    """The `given` tags that are not `held`. Refuses one that names another version there."""
    taken = {name.casefold(): target for name, target in held.items()}
    for name, target in given.items():
        history.check_tag(name)
        if (other := taken.get(name.casefold(), target)) != target:
            raise FiredataError(
                f"The tag {name} would move from {other} to {target}, as {remote.shown} and the "
                f"store differ. Give your version another tag, and delete the store's tags/{name}."
            )
    return {name: target for name, target in given.items() if name.casefold() not in taken}


def _sizes(versions: Iterable[Dataset]) -> dict[str, int]:
    """The length of each image, by its digest."""
    return {s.image.digest: s.image.nbytes for data in versions for s in data.samples}


def _checked(version_id: str, content: bytes, remote: Remote) -> Dataset:
    """A remote's manifest, if it is the version that its name says and all its digests are such."""
    try:
        data, header = (
            manifest.decode(content, str),
            manifest.decode_header(content.partition(b"\n")[0]),
        )
        if not all(re.fullmatch("[0-9a-f]{64}", sample.image.digest) for sample in data.samples):
            raise Damaged("it names an image by something that is no digest")
        if {header.id, manifest.content_id(data, header.format)} != {version_id}:
            raise Damaged("it holds another version than its name says")
    except (Damaged, msgspec.DecodeError) as error:
        raise Damaged(f"Version {version_id} at {remote.shown} is damaged: {error}.") from None
    return data


def _in_packs(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    ends = zip(sizes, accumulate(sizes.values()), strict=True)
    for _, group in groupby(ends, lambda item: item[1] // _PACK_BYTES):
        yield [digest for digest, _ in group]


def _send(store: Store, remote: Remote, digests: Sequence[str]) -> None:
    images = [(digest, Path(store.object_path(digest)).read_bytes()) for digest in digests]
    for digest, content in images:
        if hashlib.sha256(content).hexdigest() != digest:
            raise Damaged(
                f"{store.object_path(digest)} is damaged. `firedata verify` lists all such."
            )
    remote.put_pack(images)


def _fetch(store: Store, job: Path, remote: Remote, work: tuple[str, Index, set[str]]) -> None:
    pack, index, wanted = work
    ends = accumulate(size for _, size in index)
    places = [
        (d, end - size, end) for (d, size), end in zip(index, ends, strict=True) if d in wanted
    ]
    first = places[0][1]
    content = memoryview(remote.get(f"{pack}.pack", first, places[-1][2]))
    for digest, start, end in places:
        if hashlib.sha256(image := content[start - first : end - first]).hexdigest() != digest:
            raise Damaged(
                f"{remote.shown}/{pack}.pack is damaged. Delete it, its .json and the remote's "
                "versions folder, and push again from a store that is whole."
            )
        put_content(store, job, digest, image)
