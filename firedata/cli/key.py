from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Fire,
    Keyer,
    OptionalOut,
    Overwrite,
    Preview,
    Reading,
    Running,
    Sources,
    option,
)
from firedata.cli.previews import require_output, show_preview
from firedata.cli.terminal import print_json, say, table


def key(
    sources: Sources,
    reading: Reading,
    running: Running,
    out: OptionalOut = None,
    masks: Annotated[Path | None, option("A folder for a full-frame mask of each image.")] = None,
    keyer: Keyer = "learned",
    fire: Fire = None,
    overwrite: Overwrite = False,
    preview: Preview = None,
) -> None:
    """Cut the flames of train out as RGBA PNGs."""
    require_output(out, preview)
    data = reading.read(sources)
    if preview:
        show_preview(firedata.preview_key(data, preview, keyer=keyer, fire=fire), out, running)
    if not out:
        return
    keyed = firedata.key(data, out, masks=masks, keyer=keyer, fire=fire, overwrite=overwrite)
    if running.json:
        cutouts = [{"path": c.path, "score": c.origin.drawn["score"]} for c in keyed.cutouts]
        print_json({"cutouts": cutouts, "rejected": keyed.rejected, "masks": keyed.masks})
        return
    say(f"Wrote {len(keyed.cutouts):,} cut-outs to {out}", "bold green")
    if masks:
        say(f"Wrote {keyed.masks:,} masks to {masks}", "bold green")
    if keyed.rejected:
        table(["rejected as", "boxes"], keyed.causes().items())
