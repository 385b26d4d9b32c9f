"""firedata against its peers, on the same files in the same run."""

import sys
from pathlib import Path

from inputs import as_format, collages, real_photos
from timing import timed

FIREDATA = Path(sys.executable).with_name("firedata")
JOBS = Path(__file__).with_name("peer_jobs.py")


def row(job, ours, theirs):
    others = ", ".join(
        f"{name} {seconds:.2f} s ({seconds / ours:.1f}x)" for name, seconds in theirs.items()
    )
    print(f"| {job} | {ours:.2f} s | {others} |", flush=True)


def convert(args):
    source = collages(args.data, args.work, 13_688, "web")
    # Datumaro needs the classes listed, and would convert each image once for every list it is in.
    (source / "labelmap.txt").write_text("background:0,0,0::\nfire:255,0,0::\n")
    for name in ("trainval", "val", "test"):
        (source / f"ImageSets/Main/{name}.txt").unlink(missing_ok=True)
    peers = [args.peers / "bin/python", JOBS]
    theirs = {"`cp -r`": timed(["cp", "-r", source, "out"], "out", 3).seconds}
    for name in ("datumaro", "supervision"):
        theirs[name] = timed([*peers, name, source, "out"], "out", 1 + (name == "datumaro")).seconds
    row(
        "VOC to YOLO, 13,688 photos",
        timed([FIREDATA, "convert", source, "-o", "out"], "out", 3).seconds,
        theirs,
    )


def labelme(args):
    source = as_format(collages(args.data, args.work, 13_688, "web"), "labelme") / "train"
    command = [
        args.peers / "bin/labelme2yolo",
        "--json_dir",
        source,
        "--val_size=0",
        "--include_background",
    ]
    theirs = {"labelme2yolo": timed(command, source / "YOLODataset", 3).seconds}
    timed(["true"], source / "YOLODataset")
    row(
        "LabelMe to YOLO, the same",
        timed([FIREDATA, "convert", source, "-o", "out"], "out", 3).seconds,
        theirs,
    )


def audit(args):
    source = real_photos(args.data, args.work)
    peer = timed(
        [args.peers / "bin/python", JOBS, "cleanvision", source / "JPEGImages", "out"], None, 2
    )
    count = len(list(source.glob("JPEGImages/*")))
    ours = timed([FIREDATA, "audit", source], None, 3).seconds
    row(f"`audit`, {count:,} real photos", ours, {"CleanVision's duplicate search": peer.seconds})


def mosaic(args):
    def inner(python, *words, repeats=1):
        return min(
            float(timed([python, JOBS, *words], "out").output.split()[-1]) for _ in range(repeats)
        )

    photos = as_format(args.data / "wildfire-voc", "yolo", args.work)
    sources = {
        "web photos": photos,
        "1080p frames": as_format(collages(args.data, args.work, 750, "1080p"), "yolo"),
    }
    for name, source in sources.items():
        python = args.ultralytics / "bin/python"
        theirs = {
            f"Ultralytics, cache {c}": inner(python, "ultralytics", source, "out", c)
            for c in ("off", "ram")
        }
        ours = inner(sys.executable, "firedata_generate", source, "out", "mosaic", repeats=2)
        row(f"3,000 Mosaic-4 from {name}", ours, theirs)
        if source == photos:
            words = "firedata_generate", source, "out", "fused", args.data / "backgrounds"
            row(
                "3,000 fused, keying included",
                inner(sys.executable, *words, repeats=2),
                {"our Mosaic-4": ours},
            )


def rerun(args):
    source = collages(args.data, args.work, 13_688, "web")
    Path("rerun.yaml").write_text(
        f"read: {{source: '{source}'}}\nsteps: [split, {{augment: {{flip: 500}}}}, anchors]\n"
    )
    command = [FIREDATA, "run", "rerun.yaml", "-o", "out", "--store", "rerun-store"]
    timed(["true"], "rerun-store")
    first = timed(command, "out").seconds
    again = timed(command, "out", 3).seconds
    row(
        "A recipe rerun, 13,688 photos",
        again,
        {"its first run": first, "`cp -r`": timed(["cp", "-r", "out", "copy"], "copy", 3).seconds},
    )
    print(f"| `--help` | {timed([FIREDATA, '--help'], None, 10).seconds:.2f} s | |")


RACES = {race.__name__: race for race in (convert, labelme, audit, mosaic, rerun)}
