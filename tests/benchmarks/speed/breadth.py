"""Every command, through the command line and through the API."""

import sys
from pathlib import Path

from inputs import collages
from races import FIREDATA
from timing import timed, warm

# Each job: its command, and its Python. SRC is the dataset, N a number of images to make, and BG
# the backgrounds. Later jobs use what earlier ones left.
JOBS = {
    "convert": ("convert SRC -o out", "f.convert(SRC, 'out')"),
    "repoint": ("repoint out", "f.repoint('out')"),
    "audit": ("audit SRC", "f.audit(f.read(SRC))"),
    "dedupe": ("dedupe SRC -o out", "f.write(f.dedupe(f.read(SRC)), 'out')"),
    "split": ("split SRC -o out", "f.write(f.split(f.read(SRC)), 'out')"),
    "evaluate": (
        "evaluate out --predictions predictions",
        "f.evaluate(f.read('out'), 'predictions')",
    ),
    "augment": (
        "augment SRC -o out --flip N --mosaic4 N --cutout N",
        "f.write(f.augment(f.read(SRC), flip=N, mosaic4=N, cutout=N), 'out')",
    ),
    "resize": ("resize SRC -o out --size 416", "f.write(f.resize(f.read(SRC), 416), 'out')"),
    "tile": ("tile SRC -o out", "f.write(f.tile(f.read(SRC)), 'out')"),
    "key": ("key SRC -o out", "f.key(f.read(SRC), 'out')"),
    "synth": (
        "synth SRC -o out --backgrounds BG --count N",
        "f.write(f.synth(f.read(SRC), f.read_backgrounds(BG), count=N), 'out')",
    ),
    "anchors": ("anchors SRC", "f.anchors(f.read(SRC))"),
    "report": ("report SRC -o report.html", "f.report(f.read(SRC), 'report.html')"),
    "init": ("init SRC --overwrite", "f.init(SRC, overwrite=True)"),
    "run": (
        "run iffdm --set source=SRC --set backgrounds=BG -o out",
        "f.run('iffdm', 'out', {'source': SRC, 'backgrounds': BG})",
    ),
    "commit": ("commit SRC", "f.commit(f.read(SRC))"),
    "log": ("log", "f.log()"),
    "tag": ("tag latest v1", "f.tag('latest', 'v1')"),
    "diff": ("diff v1 SRC", "f.diff(f.read('v1'), f.read(SRC))"),
    "lineage": ("lineage 000001", "f.lineage('000001')"),
    "export": ("export v1 -o out", "f.export('v1', 'out')"),
    "verify": ("verify", "f.verify()"),
    "gc": ("gc", "f.gc()"),
    "frames": ("frames VIDEO -o out --fps 5", "f.frames(VIDEO, 'out', fps=5)"),
}


def _predict_the_labels():
    timed(["mkdir", "predictions"], "predictions")
    for path in Path("out/labels/test").iterdir():
        rows = [f"{row} 0.{n + 1}\n" for row in path.read_text().splitlines() for n in range(9)]
        Path("predictions", path.name).write_text("".join(rows))


def breadth(args):
    table = {name: [] for name in JOBS if not args.only or name in args.only}
    for spec in args.inputs:
        kind, count = spec.split(":")
        values = {
            "SRC": str(collages(args.data, args.work, int(count), kind)),
            "N": int(count) // 10,
        }
        values |= {"BG": str(args.data / "backgrounds"), "VIDEO": str(args.data / "video")}
        for name, cells in table.items():
            words, code = JOBS[name]
            for key, value in values.items():
                words = words.replace(key, str(value))
            commands = [[FIREDATA, *words.split()]]
            if int(count) <= args.api_up_to:
                commands += [
                    [
                        sys.executable,
                        "-c",
                        f"import firedata as f; globals().update({values}); {code}",
                    ]
                ]
            if name == "evaluate":
                _predict_the_labels()
            times = []
            for command in commands:
                if name in ("run", "commit"):
                    timed(["true"], ".firedata")
                if "SRC" in code:
                    warm(values["SRC"])
                times.append(timed(command, "out" if "-o out" in words else None))
            seconds = " / ".join(f"{timing.seconds:.1f}" for timing in times)
            cells.append(f"{seconds} s, {max(timing.megabytes for timing in times):,.0f} MB")
            print(spec, name, cells[-1], file=sys.stderr, flush=True)
    print(f"| Command | {' | '.join(args.inputs)} |\n|---{'|---' * len(args.inputs)}|")
    for name, cells in table.items():
        print(f"| `{name}` | {' | '.join(cells)} |")
