"""Errors that a user can put right."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from firedata.core.findings import Finding


class FiredataError(Exception):
    """A mistake in the input or the request. The message gives the cause and the remedy."""


class BadOption(FiredataError):
    """An option that is wrong whatever the data. Steps check for these before they look at it."""


class NothingToFuse(FiredataError):
    """The data has no usable flame, or no usable background."""


class BadFile(FiredataError):
    """One file cannot be used. Whoever catches this knows which file it was."""


class BadInput(FiredataError):
    """Some files of a dataset cannot be used; `findings` holds every one."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = tuple(findings)

    def __str__(self) -> str:
        lines = [f"  {finding.file}: {finding.detail}" for finding in self.findings]
        return "\n".join(
            [
                f"{len(lines)} of the files cannot be used:",
                *lines,
                "Repair or remove them, or pass --skip-bad to leave their images out.",
            ]
        )


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and offer the nearest that is."""
    choices = list(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {what} {name!r}.{hint} Choose from: {', '.join(choices) or '(none)'}."


def check_range(option: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        shown = f"{value:g}" if isinstance(value, float) else str(value)[:30]
        raise BadOption(f"{option} is {shown}; it must be from {least:g} to {most:g}.")


def check_choices(option: str, values: Iterable[str], known: Collection[str]) -> None:
    for value in values:
        if value not in known:
            raise BadOption(unknown(f"{option} value", value, known))
