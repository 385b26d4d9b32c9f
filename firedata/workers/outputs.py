"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firedata.core.errors import FiredataError

StrPath = str | os.PathLike[str]

# Every folder that firedata writes holds this file, and only such a folder is ever replaced.
SIDECAR = "firedata.jsonl"

_JOB_PREFIX = ".firedata-job-"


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
        if not (target / SIDECAR).is_file():
            raise FiredataError(
                f"{out} is not empty and firedata did not write it. Choose a new or empty folder."
            )
        if not overwrite:
            raise FiredataError(f"{out} is not empty. Pass --overwrite to replace it.")
    return target


def check_output_file(out: StrPath, inputs: Iterable[StrPath], *suffixes: str) -> None:
    """Refuse a file of the wrong kind, or one that would replace a file of an input."""
    target = Path(out).resolve()
    if target.suffix.lower() not in suffixes or target.is_dir():
        raise FiredataError(f"{out} must be a file that ends in {suffixes[0]}.")
    for source in (Path(path).resolve() for path in inputs):
        # No reader takes a page for data, but a picture would become part of the dataset.
        if target.is_relative_to(source) and target.suffix.lower() not in (".html", ".htm"):
            raise FiredataError(f"{out} lies inside the input {source}. Choose a place outside it.")


@contextmanager
def staged(out: StrPath, inputs: Iterable[StrPath], overwrite: bool) -> Iterator[Path]:
    """Give a folder to fill, and move it to `out` if the block ends without an error."""
    inputs = tuple(inputs)
    target = check_output(out, inputs, overwrite)
    with job_folder(target.parent) as job:
        (job / "new").mkdir()
        yield job / "new"
        check_output(out, inputs, overwrite)  # Another run may have filled it meanwhile.
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            target.rename(job / "old")
        (job / "new").rename(target)


@contextmanager
def staged_files(out: StrPath, inputs: Iterable[StrPath], overwrite: bool) -> Iterator[Path]:
    """`staged`, for an output that is not a dataset and so has no sidecar of its own."""
    with staged(out, inputs, overwrite) as folder:
        (folder / SIDECAR).write_text('{"firedata":1}\n')
        yield folder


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
