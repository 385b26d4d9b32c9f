from pathlib import Path
from typing import Annotated, Any

import firedata
from firedata.cli.options import (
    Overwrite,
    Reading,
    Running,
    Sources,
    flag,
    option,
)
from firedata.cli.step_commands import options_of
from firedata.cli.terminal import print_json, say, table
from firedata.steps.declaration import steps


def anchors(
    sources: Sources,
    reading: Reading,
    running: Running,
    options: Annotated[dict[str, Any], options_of(steps()["anchors"])],
    out: Annotated[Path | None, option("A folder for the files and a plot.", "-o", "--out")] = None,
    model: Annotated[
        list[Path] | None, option("A YOLOv5 .yaml or Darknet .cfg to patch a copy of.")
    ] = None,
    sweep: Annotated[bool, flag("--sweep", "Also score other numbers of anchors.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit anchors to the train boxes."""
    from firedata.formats.anchor_files import pairs_text

    if model and out is None:
        raise firedata.BadOption("--model needs -o, a folder for the patched copy.")
    data = reading.read(sources)
    report, k, size = firedata.anchors(data, sweep=sweep, **options), options["k"], options["size"]
    files = []
    if out:
        files = firedata.write_anchors(data, report, out, models=model or (), overwrite=overwrite)
    if running.json:
        print_json(report)
        return
    say(f"{k} anchors for {report.boxes:,} train boxes at {size} px", "bold green")
    say(f"YOLOv5:  {pairs_text(report.anchors)}")
    say(f"Darknet: {pairs_text(report.darknet_anchors)}\n")
    heads = ["mean IoU", "best possible recall", "anchors above threshold"]
    rows = [
        [f"{method}, {split}", s.mean_iou, s.bpr, s.anchors_above_threshold]
        for method, by_split in report.scores.items()
        for split, s in by_split.items()
    ]
    table(["", *heads], rows)
    if sweep:
        say()
        rows = [[n, s.mean_iou, s.bpr, s.anchors_above_threshold] for n, s in report.sweep.items()]
        table(["k", *heads], rows)
    say(f"\nWrote {', '.join(map(str, files))}" if files else "\n-o DIR writes the anchor files.")
    patched = next((f for f in files[4:] if f.suffix != ".cfg"), "PATCHED_MODEL.yaml")
    if not model or any(file.suffix != ".cfg" for file in model):
        say(f"So that YOLOv5 keeps them, add: --cfg {patched} --imgsz {size} --noautoanchor")
