"""Fill the report's template."""

from pathlib import Path

import numpy as np

from firedata.analysis.audit import Audit, audit, audit_output
from firedata.analysis.verdicts import advice
from firedata.core.dataset import Dataset
from firedata.core.findings import by_kind
from firedata.imaging.plots import position_plot, shape_plot, size_plot
from firedata.imaging.sheets import BOX_COLOURS
from firedata.reporting.pictures import data_url, galleries, pairs
from firedata.runtime.outputs import StrPath, check_output_file, check_unclaimed, write_sealed
from firedata.steps.anchoring.anchors import STOCK, box_sizes, score
from firedata.store.manifest import Version

_MOST_TEXT = 20_000  # Characters of any one value; with the row limits, this bounds the page.


def report(
    data: Dataset,
    out: StrPath,
    *,
    size: int = 640,
    group_by: str | None = None,
    scenes: Path | None = None,
    version: Version | None = None,
) -> Audit:
    """Write the datasheet to the HTML file `out`, and return the audit that it shows."""
    check_output_file(out, data.inputs, ".html", ".htm")
    check_unclaimed(out)
    found = audit(
        data, size=data.anchors.size if data.anchors else size, group_by=group_by, scenes=scenes
    )
    write_sealed(out, _page(data, found, version), "html")
    return found


def datasheet(data: Dataset, version: Version, just_split: bool) -> bytes:
    """The datasheet of a recipe's result. `just_split` says that its scenes were found afresh."""
    return _page(
        data, audit_output(data, data.anchors.size if data.anchors else 640, just_split), version
    )


def _page(data: Dataset, found: Audit, version: Version | None) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    environment.filters["short"] = _short
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    sources = dict.fromkeys(s.root.source for s in data.real())
    page = template.render(
        title=", ".join(sources),
        audit=found,
        advice=advice(found.open_findings),
        findings=by_kind(found.findings),
        version=version,
        colours=["rgb({},{},{})".format(*colour) for colour in BOX_COLOURS],
        plots=_plots(data, found.size),
        anchors=_anchors(data),
        galleries=galleries(data),
        pairs=pairs(data, found),
        most_text=_MOST_TEXT,
    )
    return page.encode(errors="replace")


def _short(text: object, most: int = 160) -> str:
    """Cut from the middle: the end of a path says the most."""
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[: most // 4]}…{whole[-(most * 3 // 4) :]}"


def _plots(data: Dataset, size: int) -> dict[str, str]:
    samples = data.subset("train") or data.samples
    sizes = box_sizes(samples, size)
    if not len(sizes):
        return {}
    centres = (
        (sum(box.xyxy[::2]) / 2 / sample.image.width, sum(box.xyxy[1::2]) / 2 / sample.image.height)
        for sample in samples
        for box in sample.boxes
    )
    anchors = np.array(data.anchors.long_side if data.anchors else STOCK)
    marks = "the fitted anchors" if data.anchors else "YOLOv5's stock anchors"
    plots = {
        f"Size at {size} px. Diamonds are {marks}.": size_plot(sizes, anchors),
        "Shape.": shape_plot(sizes),
        "Position of the centre.": position_plot(np.fromiter(centres, (float, 2))),
    }
    return {caption: data_url(png, "png") for caption, png in plots.items()}


def _anchors(data: Dataset) -> dict[str, object] | None:
    if not data.anchors or not len(sizes := box_sizes(data.subset("train"), data.anchors.size)):
        return None
    return {
        "pairs": ", ".join(f"{w:g}\N{MULTIPLICATION SIGN}{h:g}" for w, h in data.anchors.long_side),
        "fitted": score(sizes, data.anchors.long_side),
        "stock": score(sizes, STOCK),
    }
