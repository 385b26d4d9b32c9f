"""firedata against its peers, on the same files in the same run."""

import shutil
import sys
from collections import defaultdict
from pathlib import Path

from inputs import as_format, collages, real_photos
from timing import timed, warm

FIREDATA = Path(sys.executable).with_name("firedata")
JOBS = Path(__file__).with_name("peer_jobs.py")


def row(name, ours, theirs):
    others = ", ".join(
        f"{peer} {seconds:.2f} s ({seconds / ours:.2f}x)" for peer, seconds in theirs.items()
    )
    print(f"| {name} | {ours:.2f} s | {others} |", flush=True)


def _homes(args, peer):
    return [folder for folder in args.peers if any(folder.glob(f"lib/*/site-packages/{peer}*"))]


def home_of(args, peer):
    """The `bin` folder of the environment that has a peer."""
    if not (homes := _homes(args, peer)):
        raise SystemExit(f"No environment in --peers has {peer}.")
    return homes[0] / "bin"


def installed(args, *peers):
    """Those of the slower peers that some environment has."""
    return [peer for peer in peers if _homes(args, peer)]


def job(args, peer, *words):
    return [home_of(args, peer) / "python", JOBS, peer, *words]


def race(name, source, ours, theirs, inner=False, once=()):
    """The best of three turns each. With `inner`, the time is the one that the job prints."""
    times = defaultdict(list)
    for turn in range(3):
        for runner, command in {"firedata": ours, **theirs}.items():
            if not turn or runner not in once:
                shutil.rmtree(source / "YOLODataset", ignore_errors=True)  # labelme2yolo's output.
                warm(source)
                timing = timed(command, "out")
                times[runner].append(float(timing.output.split()[-1]) if inner else timing.seconds)
    best = {runner: min(seconds) for runner, seconds in times.items()}
    row(name, best.pop("firedata"), best)


def convert(args):
    source = collages(args.data, args.work, 13_688, "web")
    # Datumaro needs the classes listed, and would convert each image once for every list it is in.
    (source / "labelmap.txt").write_text("background:0,0,0::\nfire:255,0,0::\n")
    for name in ("trainval", "val", "test"):
        (source / f"ImageSets/Main/{name}.txt").unlink(missing_ok=True)
    slow = installed(args, "fiftyone", "supervision")
    theirs = {peer: job(args, peer, source, "out") for peer in ("datumaro", *slow)}
    theirs["`cp -r`"] = ["cp", "-r", source, "out"]
    ours = [FIREDATA, "convert", source, "-o", "out"]
    race("VOC to YOLO, 13,688 photos", source, ours, theirs, once=slow)


def labelme(args):
    source = as_format(collages(args.data, args.work, 13_688, "web"), "labelme") / "train"
    peer = [home_of(args, "labelme2yolo") / "labelme2yolo", "--json_dir", source]
    theirs = {"labelme2yolo": [*peer, "--val_size=0", "--include_background"]}
    race("LabelMe to YOLO, the same", source, [FIREDATA, "convert", source, "-o", "out"], theirs)


def audit(args):
    source = real_photos(args.data, args.work)
    theirs = {"cleanvision": job(args, "cleanvision", source / "JPEGImages", "out")}
    count = len(list(source.glob("JPEGImages/*")))
    race(f"`audit`, {count:,} real photos", source, [FIREDATA, "audit", source], theirs)
    command = [FIREDATA, "audit", source, "--json"]
    turns = [(timed(command), timed(command, cached=True)) for _ in range(3)]
    assert len({timing.output for turn in turns for timing in turn}) == 1
    first, second = (min(timings).seconds for timings in zip(*turns, strict=True))
    row("A second `audit` of them", second, {"the first": first})


def generating(source, *words):
    return [sys.executable, JOBS, "firedata_generate", source, "out", *words]


def mosaic(args):
    sources = {
        "web photos": as_format(args.data / "wildfire-voc", "yolo", args.work),
        "1080p frames": as_format(collages(args.data, args.work, 750, "1080p"), "yolo"),
    }
    for name, source in sources.items():
        theirs = {
            f"ultralytics, cache {cache}": job(args, "ultralytics", source, "out", cache)
            for cache in ("off", "ram")
        }
        theirs |= {p: job(args, p, source, "out") for p in installed(args, "albumentations")}
        ours = generating(source, "mosaic")
        race(f"3,000 Mosaic-4 from {name}", source, ours, theirs, True, ["albumentations"])


def fusion(args):
    source = as_format(args.data / "wildfire-voc", "yolo", args.work)
    ours = generating(source, "fused", args.data / "backgrounds")
    theirs = {"our Mosaic-4": generating(source, "mosaic")}
    race("3,000 fused, keying included", source, ours, theirs, True)


def growth(args):
    source = as_format(args.data / "wildfire-voc", "yolo", args.work)
    commands = {
        "mosaics": ["augment", source, "--mosaic4"],
        "fused images": ["synth", source, "--backgrounds", args.data / "backgrounds", "--count"],
    }
    for name, words in commands.items():
        for count in (5_000, 50_000):
            timing = timed([FIREDATA, *words, count, "-o", "out"], "out")
            print(
                f"| {count:,} {name} | {timing.seconds:.1f} s, {timing.megabytes:.0f} MB | |",
                flush=True,
            )


def rerun(args):
    source = collages(args.data, args.work, 13_688, "web")
    warm(source)
    Path("rerun.yaml").write_text(
        f"read: {{source: '{source}'}}\nsteps: [split, {{augment: {{flip: 500}}}}, anchors]\n"
    )
    command = [FIREDATA, "run", "rerun.yaml", "-o", "out", "--store", "rerun-store"]
    timed(["true"], "rerun-store")
    first = timed(command, "out").seconds
    again = timed(command, "out", 3, cached=True).seconds
    row(
        "A recipe rerun, 13,688 photos",
        again,
        {"its first run": first, "`cp -r`": timed(["cp", "-r", "out", "copy"], "copy", 3).seconds},
    )
    print(f"| `--help` | {timed([FIREDATA, '--help'], None, 10).seconds:.2f} s | |")


RACES = {one.__name__: one for one in (convert, labelme, audit, mosaic, fusion, growth, rerun)}
