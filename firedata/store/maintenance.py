"""Check a store, and free its space."""

import shutil
from collections.abc import Sequence
from typing import NamedTuple

from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_STORE
from firedata.runtime.outputs import StrPath, clear_dead_jobs
from firedata.store import manifest
from firedata.store.checksums import Damaged
from firedata.store.folder import Store
from firedata.store.objects import faulty


class Verified(NamedTuple):
    versions: int
    images: int
    damage: list[str]


class Collected(NamedTuple):
    files: int
    bytes: int
    versions: list[str]  # Those forgotten.
    running_jobs: int  # While there are any, nothing is removed.


def verify(store: StrPath = DEFAULT_STORE) -> Verified:
    """Hash every manifest and image again, and name each one that is damaged or missing."""
    opened = Store(store).require()
    ids, damage = opened.ids(), []
    users: dict[str, list[str]] = {str(path): [] for path in opened.root.glob("objects/*/[!.]*")}
    for version_id in ids:
        try:
            data = opened.load(version_id)
        except Damaged as error:
            damage.append(str(error))
            continue
        if manifest.content_id(data, opened.header(version_id).format) != version_id:
            damage.append(
                f"{opened.manifest_path(version_id)} holds another version than its name says."
            )
        for sample in data.samples:
            users.setdefault(sample.image.path, []).append(f"{sample.name} in {version_id}")
    for path, fault in faulty(sorted(users)).items():
        if users[path] or fault != "missing":  # gc may have taken an unused one meanwhile.
            damage.append(f"{path} is {fault}: {', '.join(users[path]) or 'no version uses it'}.")
    damage += [
        f"The tag {name} names {target}, which is not in the store."
        for name, target in opened.tags().items()
        if not opened.manifest_path(target).is_file()
    ]
    return Verified(len(ids), len(users), damage)


def gc(
    store: StrPath = DEFAULT_STORE, *, forget: Sequence[str] = (), dry_run: bool = False
) -> Collected:
    """Remove the images that no version holds: those of cached steps and of stopped runs.

    `forget` names untagged versions to remove first.
    """
    opened = Store(store).require()
    with opened.locked():
        forgotten = sorted({opened.resolve(reference) for reference in forget})
        for name, target in opened.tags().items():
            if target in forgotten:
                raise FiredataError(
                    f"{target} is tagged {name}. First delete {opened.root / 'tags' / name}."
                )
        if running := clear_dead_jobs(opened.root, dry_run=dry_run):
            return Collected(0, 0, [], len(running))
        kept = (
            opened.load(version_id) for version_id in opened.ids() if version_id not in forgotten
        )
        needed = {sample.image.digest for data in kept for sample in data.samples}
        unused = [path for path in opened.root.glob("objects/*/*") if path.name not in needed]
        size = sum(path.stat().st_size for path in unused)
        if not dry_run:
            for path in [*map(opened.manifest_path, forgotten), *unused]:
                path.unlink()
            if unused:
                shutil.rmtree(opened.root / "cache", ignore_errors=True)
    return Collected(len(unused), size, forgotten, 0)
