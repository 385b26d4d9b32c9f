from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import Reading, Running, option
from firedata.cli.terminal import print_json, say, table

_EXAMPLES = 5


def diff(
    before: Annotated[str, Argument(help="A version or a dataset.")],
    after: Annotated[str, Argument(help="A version or a dataset.")],
    reading: Reading,
    running: Running,
    out: Annotated[Path | None, option("Also write an HTML page.", "-o", "--out")] = None,
) -> None:
    """Say how two versions or datasets differ."""
    old, new = reading.read([before]), reading.read([after])
    found = firedata.report_diff(old, new, out, (before, after)) if out else firedata.diff(old, new)
    if running.json:
        print_json(found)
        return
    groups = {
        "images added": found.added,
        "images removed": found.removed,
        "images renamed": [f"{old} -> {new}" for old, new in found.renamed],
        "images with other pixels": found.pixels_changed,
        "images checked for other classes": found.checked_changed,
        "images in another split": [
            f"{n}: {a} -> {b}" for n, (a, b) in found.split_changed.items()
        ],
    }
    reviewed = set(found.by_a_person)
    for change in found.boxes:
        sides = [box for box in (change.before, change.after) if box]
        shown = ["{} at {:g},{:g},{:g},{:g}".format(box.label, *box.xyxy) for box in sides]
        groups.setdefault(f"boxes {change.change}", []).append(
            f"{change.image}: {' -> '.join(shown)}{', by a person' * (change.image in reviewed)}"
        )
    for title, lines in groups.items():
        if lines:
            say(f"{title.capitalize()}: {len(lines):,}", "bold")
            say("\n".join(f"  {line}" for line in lines[:_EXAMPLES]))
            if len(lines) > _EXAMPLES:
                say(f"  and {len(lines) - _EXAMPLES:,} more; --json lists them", "dim")
    others = {
        "The classes differ.": found.class_order_changed,
        "The anchors differ.": found.anchors_changed,
    }
    for text in filter(others.get, others):
        say(text, "bold")
    if not any([*groups.values(), *others.values()]):
        say("No difference.")
    table(
        ["boxes", "before", "after"], [[label, *pair] for label, pair in found.class_counts.items()]
    )
