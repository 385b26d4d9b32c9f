"""Outputs that appear whole or not at all, and never cost the user a file."""

import os
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from firedata.core.errors import FiredataError
from firedata.core.names import SIDECAR, counted
from firedata.runtime.inventory import read_inventory, users_files, write_inventory
from firedata.runtime.seals import FileKind, is_sealed, sealed

StrPath = str | os.PathLike[str]

_JOB_PREFIX = ".firedata-job-"
_MOST_LISTED = 30


def check_output(out: StrPath, inputs: Iterable[StrPath], overwrite: bool) -> Path:
    """Refuse an output folder that would cost the user a file. Returns its absolute path."""
    target = Path(out).resolve()
    for source in (Path(path).resolve() for path in inputs):
        if source.is_relative_to(target):
            raise FiredataError(f"{out} holds the input {source}. Choose another output folder.")
        if target.is_relative_to(source):
            raise FiredataError(
                f"{out} lies inside the input {source}. Choose a folder outside it."
            )
    if not target.exists():
        return target
    if not target.is_dir():
        raise FiredataError(f"{out} is a file. The output must be a new or empty folder.")
    if target.is_mount() or Path.cwd().is_relative_to(target):
        raise FiredataError(
            f"{out} is a mount point or holds the working folder, so it cannot be put in place "
            "in one step. Name a new folder inside it."
        )
    if any(target.iterdir()):
        _check_replaceable(out, target, overwrite)
    return target


def _check_replaceable(out: StrPath, target: Path, overwrite: bool) -> None:
    if (written := read_inventory(target)) is None:
        cause = (
            "has no list of the files that firedata wrote, so yours cannot be told from them"
            if (target / SIDECAR).is_file()
            else "firedata did not write it"
        )
        raise FiredataError(f"{out} is not empty and {cause}. Choose a new or empty folder.")
    if not overwrite:
        raise FiredataError(f"{out} is not empty. Pass --overwrite to replace it.")
    if found := users_files(target, written):
        # A folder of the user's own, such as runs/, takes one line however much it holds.
        ours = {file.partition("/")[0] for file in written}
        lines: Counter[str] = Counter()
        for file, state in found.items():
            top, slash, _ = file.partition("/")
            lines[f"{top}/" if slash and top not in ours else f"{file} ({state})"] += 1
        shown = [
            f"  {line} ({counted(count, 'file{s}')} added)" if line.endswith("/") else f"  {line}"
            for line, count in list(lines.items())[:_MOST_LISTED]
        ]
        shown += [f"  and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
        raise FiredataError(
            f"Replacing {out} would delete work that firedata did not write:\n"
            + "\n".join(shown)
            + f"\nChoose another output folder, or move these out of {out}. To keep edited labels, "
            f"name {out} as the source."
        )


def check_output_file(out: StrPath, inputs: Iterable[StrPath], *suffixes: str) -> None:
    """Refuse a path that has none of the `suffixes`, if any are given, or that lies in an input."""
    target = Path(out).resolve()
    if target.is_dir() or (suffixes and target.suffix.lower() not in suffixes):
        raise FiredataError(
            f"{out} must be a file{f' that ends in {suffixes[0]}' if suffixes else ''}."
        )
    for source in (Path(path).resolve() for path in inputs):
        # No reader takes a page for data, but a picture would become part of the dataset.
        if target.is_relative_to(source) and target.suffix.lower() not in (".html", ".htm"):
            raise FiredataError(f"{out} lies inside the input {source}. Choose a place outside it.")


def check_unclaimed(out: StrPath) -> None:
    """Refuse a path that holds anything but a sealed file that is as firedata wrote it."""
    if os.path.lexists(out) and not is_sealed(Path(out)):
        raise FiredataError(
            f"{out} exists, and firedata did not write it or it has been changed since. "
            "Choose another name."
        )


def write_sealed(out: StrPath, content: bytes, kind: FileKind) -> None:
    """Write one file in one step. It replaces only a sealed file that nobody has changed."""
    check_unclaimed(out)
    write_file(out, sealed(content, kind))


@contextmanager
def staged(
    out: StrPath,
    inputs: Iterable[StrPath],
    overwrite: bool,
    checksums: Mapping[str, str] | None = None,
) -> Iterator[Path]:
    """Give a folder to fill, and move it to `out` if the block ends without an error.

    The block may enter its files in `checksums`, by path inside the folder, to save reading them.
    """
    inputs = tuple(inputs)
    target = check_output(out, inputs, overwrite)
    with job_folder(target.parent) as job:
        (job / "new").mkdir()
        yield job / "new"
        write_inventory(job / "new", checksums or {})
        check_output(out, inputs, overwrite)  # A person or another run may have written meanwhile.
        if (target / SIDECAR).is_file() and not any((job / "new").rglob(SIDECAR)):
            raise FiredataError(
                f"{out} holds a dataset, which this would delete. Name another folder."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            target.rename(job / "old")
        (job / "new").rename(target)


def write_folder(
    files: Mapping[str, bytes], out: StrPath, inputs: Iterable[StrPath], overwrite: bool
) -> None:
    """Write files, given by their names, to a folder that appears whole or not at all."""
    with staged(out, inputs, overwrite) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)


def write_file(path: StrPath, data: bytes) -> None:
    """Write or replace one file in one step."""
    target = Path(path).resolve()
    with job_folder(target.parent) as job:
        (job / "new").write_bytes(data)
        target.parent.mkdir(parents=True, exist_ok=True)
        (job / "new").replace(target)


@contextmanager
def job_folder(near: Path) -> Iterator[Path]:
    """A hidden folder on the file system of `near`, locked while in use and removed afterwards."""
    from filelock import FileLock

    parent = next(folder for folder in (near, *near.parents) if folder.is_dir())
    clear_dead_jobs(parent)
    job = parent / f"{_JOB_PREFIX}{secrets.token_hex(6)}"
    lock = job.with_suffix(".lock")
    try:
        with FileLock(lock):  # Taken first, so that a folder with a free lock is surely dead.
            job.mkdir()
            try:
                yield job
            finally:
                shutil.rmtree(job, ignore_errors=True)
    finally:
        lock.unlink(missing_ok=True)


def clear_dead_jobs(parent: Path, *, dry_run: bool = False) -> list[Path]:
    """Remove what killed runs left in `parent`. Returns the folders of the jobs that still run."""
    from filelock import FileLock

    running = []
    for job in {path.with_suffix("") for path in parent.glob(f"{_JOB_PREFIX}*")}:
        lock = job.with_suffix(".lock")
        try:
            with FileLock(lock, blocking=False):
                if not dry_run:
                    shutil.rmtree(job, ignore_errors=True)
            lock.unlink(missing_ok=True)
        except OSError:  # Locked, or another user's.
            running.append(job)
    return running


def is_inside(path: StrPath, folder: StrPath) -> bool:
    return Path(folder).resolve() in Path(path).resolve().parents
