"""What the commands that take --preview share."""

from pathlib import Path

import firedata
from firedata.cli.options import Running
from firedata.cli.terminal import print_json, say


def require_output(out: Path | None, preview: Path | None) -> None:
    if out is None and preview is None:
        raise firedata.BadOption("Name an output folder with -o, or a PNG with --preview.")
    if out and preview and preview.resolve().is_relative_to(out.resolve()):
        raise firedata.BadOption(f"--preview {preview} lies inside {out}. Put it beside that.")


def show_preview(path: Path, out: Path | None, running: Running) -> None:
    if not running.json:
        say(f"Wrote the preview to {path}", "bold green")
    elif out is None:
        print_json({"preview": path})
