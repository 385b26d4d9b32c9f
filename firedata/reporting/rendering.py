"""Fill a page's template, and keep its lists of names within a budget."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from firedata.imaging.sheets import css_colour

_LIST_BYTES = 1_000_000
_ROW_MARKUP = 36


class Listing(NamedTuple):
    key: str
    title: str
    rows: Sequence[tuple[str, str]]  # A name, and what is said of it.
    left_off: int = 0


def fitted(*groups: Sequence[Listing]) -> list[list[Listing]]:
    """The groups with their lists cut to fit a page. The shortest are kept whole."""
    waiting = sorted(
        (listing for group in groups for listing in group), key=lambda one: len(one.rows)
    )
    left, cut = _LIST_BYTES, {}
    for done, listing in enumerate(waiting):
        floor, rows = left - left // (len(waiting) - done), []
        for name, detail in listing.rows:
            if left <= floor:
                break
            rows.append((short(name, 300), short(detail, 400)))
            left -= len(escape("".join(rows[-1])).encode(errors="replace")) + _ROW_MARKUP
        cut[listing.key] = listing._replace(rows=rows, left_off=len(listing.rows) - len(rows))
    return [[cut[listing.key] for listing in group] for group in groups]


def short(text: object, most: int = 160) -> str:
    """Cut from the middle: the end of a path says the most."""
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[: most // 4]}…{whole[-(most * 3 // 4) :]}"


def render(template: str, **values: Any) -> bytes:
    import jinja2

    folder = Path(__file__).parent
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,}".format, "short": short}
    script = (folder / "page.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(
        script=script, script_hash=digest, colour=css_colour, **values
    )
    return page.encode(errors="replace")
