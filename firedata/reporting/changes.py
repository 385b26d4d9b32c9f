"""The page that shows how two datasets differ, their test sets first."""

from collections import defaultdict

from firedata.core.dataset import Dataset
from firedata.reporting.album import Album, name_of
from firedata.reporting.rendering import Listing, fitted, render
from firedata.runtime.outputs import StrPath, check_output_file, check_unclaimed, write_sealed
from firedata.store.comparing import Diff, diff

_PAIRS = 50  # For test, and for the rest.


def report_diff(
    before: Dataset, after: Dataset, out: StrPath, names: tuple[str, str] = ("before", "after")
) -> Diff:
    """Write the differences to the HTML file `out`, and return them."""
    check_output_file(out, (*before.inputs, *after.inputs), ".html", ".htm")
    check_unclaimed(out)
    found, album = diff(before, after), Album(after.classes)
    old, new = ({sample.name: sample for sample in data.samples} for data in (before, after))
    was = {name: old[name] for name in new.keys() & old.keys()} | {
        b: old[a] for a, b in found.renamed
    }
    boxes, reviewed = defaultdict(list), set(found.by_a_person)
    for change in found.boxes:
        labels = dict.fromkeys(box.label for box in (change.before, change.after) if box)
        boxes[change.image].append(f"{' > '.join(labels)} {change.change}")
    notes = {
        name: ", ".join(told) + ", by a person" * (name in reviewed) for name, told in boxes.items()
    }
    groups = {  # Each row is the sample, the one that it was, and a note.
        "Removed": [(old[name], old[name], "") for name in found.removed],
        "Added": [(new[name], new[name], "") for name in found.added],
        "In another split": [
            (new[n], was[n], " > ".join(p)) for n, p in found.split_changed.items()
        ],
        "Other boxes": [(new[name], was[name], note) for name, note in notes.items()],
        "Other pixels": [(new[name], was[name], "") for name in found.pixels_changed],
        "Checked for other classes": [(new[name], was[name], "") for name in found.checked_changed],
    }
    lists, pictures = [], []
    for in_test in (True, False):
        own = {
            title: [row for row in rows if ("test" in (row[0].split, row[1].split)) == in_test]
            for title, rows in groups.items()
        }
        lists.append(
            [
                Listing(
                    f"list-{in_test}-{number}",
                    f"{title}: {len(rows):,}",
                    [(name_of(s), note) for s, _, note in rows],
                )
                for number, (title, rows) in enumerate(own.items())
                if rows
            ]
        )
        pictures.append(
            [
                (album.picture(a), album.picture(b), note)
                for b, a, note in own["Other boxes"][:_PAIRS]
            ]
        )
    parts = dict(zip(("test", "rest"), zip(fitted(*lists), pictures, strict=True), strict=True))
    page = render(
        "changes.html",
        names=names,
        diff=found,
        parts=parts,
        has_test=after.subset("test"),
        album=album,
    )
    write_sealed(out, page, "html")
    return found
