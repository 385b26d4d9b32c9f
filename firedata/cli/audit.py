from typing import Annotated

import typer

import firedata
from firedata.cli.options import GroupBy, Reading, Running, ScenesFile, Size, Sources, flag
from firedata.cli.terminal import print_json, say, table
from firedata.core.names import counted


def audit(
    sources: Sources,
    reading: Reading,
    running: Running,
    size: Size = 640,
    group_by: GroupBy = None,
    scenes: ScenesFile = None,
    strict: Annotated[bool, flag("--strict", "Exit with 1 unless the verdict is `fit`.")] = False,
) -> None:
    """Count a dataset, and find its label faults, copies and leaks."""
    data = reading.read_to_audit(sources)
    found = firedata.audit(data, size=size, group_by=group_by, scenes=scenes)
    if running.json:
        print_json(found)
    else:
        show_audit(found, reading.words(sources))
    if strict and found.verdict != "fit":
        raise typer.Exit(1)


def show_audit(found: firedata.Audit, source: list[str]) -> None:
    from firedata.cli.summaries import show_counts, show_findings

    images, scenes = counted(found.images, "image{s}"), counted(found.scenes, "scene{s}")
    say(f"{images}; the real ones show {scenes}", "bold")
    show_counts(found.splits)
    say()
    mixes = {"fire": "fire only", "smoke": "smoke only", "both": "both", "neither": "neither"}
    rows = [[split, *(row[kind] for kind in mixes)] for split, row in found.mix.items()]
    table(["images", *mixes.values()], rows)
    say()
    heads = [f"box side at {found.size} px", "<8", "8-32", "32-96", ">=96"]
    table(heads, [[label, *row.values()] for label, row in found.sizes.items()])
    show_findings(found.findings)
    show_verdict(found, source)


def show_verdict(found: firedata.Audit, source: list[str]) -> None:
    from firedata.analysis.verdicts import advice

    colour = {"fit": "green", "needs cleaning": "yellow", "not fit": "red"}[found.verdict]
    say(f"\nVerdict: {found.verdict}", f"bold {colour}")
    for number, (_, problem, remedy, command) in enumerate(advice(found, source), 1):
        say(f"  {number}. {problem}. {remedy}" + f"\n       {command}" * bool(command))
    say("This has not looked at whether the boxes fit the pictures. `firedata check-labels` does.")
