"""Datasets to compare with finetune.py, made from fire-smoke-yolo.

python arms.py prepare DATA WORK [--seed N]    writes WORK/jobs.json, and runs `trial` on the arms
python arms.py score DATA WORK [--seed N]      reads WORK/found.json, which finetune.py writes
"""

import argparse
import json
from pathlib import Path
from random import Random

import numpy as np
from msgspec.structs import replace
from PIL import Image
from planting import planted

import firedata
from firedata.analysis.evaluation.scorer import Scorer, interval_of
from firedata.analysis.labels.sightings import box_of, rows_of
from firedata.formats.predictions.reading import Predictions
from firedata.formats.unchecked import settled

SEEDS = 3
PAIRS = [
    ("plain", "true"),
    ("plain", "quarter"),
    ("true", "damaged"),
    ("true", "tenth"),
    ("plain", "suggested"),
]


def split(folder, seed):
    """Three quarters to train on, and the rest to test on."""
    return firedata.split(
        firedata.read(folder / "fire-smoke-yolo"), "3:0:1", reshuffle=True, seed=seed
    )


def with_train(data, train):
    return data.with_samples([*train, *data.subset("test")])


def partly_labelled(data, seed):
    """A quarter of train as it is, and the rest labelled for fire alone."""
    train = Random(seed).sample(data.subset("train"), len(data.subset("train")))
    rest = [
        replace(s, boxes=tuple(b for b in s.boxes if b.label == "fire"), checked=("fire",))
        for s in train[len(train) // 4 :]
    ]
    return with_train(data, train[: len(train) // 4] + rest)


def label_arms(data, seed):
    partly, train = partly_labelled(data, seed), data.with_samples(data.subset("train"))
    return {
        "plain": settled(partly, "negative"),
        "quarter": settled(partly, "skip"),
        "suggested": firedata.suggest(partly),
        "true": data,
        "damaged": with_train(data, planted(train, 0.6, seed)[0].samples),
        "tenth": with_train(data, partly.samples[: len(train) // 10]),
    }


def pick_arms(data, seed):
    """60 images to start from, and more that are picked or drawn. Each seed has its own."""
    train = Random(seed).sample(data.subset("train"), len(data.subset("train")))
    start, pool = train[:60], {s.name: s for s in train[60:]}
    blank = data.with_samples(replace(s, boxes=(), checked=(), split=None) for s in pool.values())
    picked = [pool[i.name] for i in firedata.pick(blank, with_train(data, start), 100).images]
    added = {"picked 100": picked, "random 100": train[60:160], "random 200": train[60:260]}
    return {name: with_train(data, start + more) for name, more in added.items()}


def write_jobs(data, runs, work):
    """`runs` has a dataset for each (arm, seed)."""
    work.mkdir(exist_ok=True)
    numbers = {sample.name: number for number, sample in enumerate(data.samples)}
    for number, sample in enumerate(data.samples):
        Image.fromarray(firedata.decode(sample.image)).resize((320, 320)).save(
            work / f"{number}.jpg", quality=85
        )
    jobs = [
        {
            "name": f"{arm}/{seed}",
            "seed": seed,
            "train": [
                [numbers[s.name], rows_of(s, s.boxes, data.classes).round(4).tolist()]
                for s in made.subset("train")
            ],
            "test": [numbers[sample.name] for sample in data.subset("test")],
        }
        for (arm, seed), made in runs.items()
    ]
    images = [f"{number}.jpg" for number in numbers.values()]
    (work / "jobs.json").write_text(
        json.dumps({"images": images, "classes": len(data.classes), "runs": jobs})
    )


def prepare(data, work, seed):
    arms = label_arms(data, seed)
    runs = {(arm, number): made for arm, made in arms.items() for number in range(SEEDS)}
    for number in range(SEEDS):
        runs |= {
            (arm, number): made for arm, made in pick_arms(data, seed * SEEDS + number).items()
        }
    write_jobs(data, runs, work)
    results = {result.predictions: result for result in firedata.trial(arms).results}
    for first, second in PAIRS:
        print(f"trial, {second} over {first}: {results[second].map50 - results[first].map50:+.3f}")


def score(data, work):
    test, arms = data.subset("test"), {}
    scorer = Scorer(test, data.classes, 200, 0)
    for name, found in sorted(json.loads((work / "found.json").read_text()).items()):
        boxes = {
            sample.name: [box_of(np.array(row), sample, data.classes, name) for row in rows]
            for sample, rows in zip(test, found, strict=True)
        }
        arms.setdefault(name.split("/")[0], []).append(
            scorer.score(name, Predictions(boxes, 0, []), 0.25)
        )
    drawn = {arm: np.mean([run[1][:, 0] for run in runs], axis=0) for arm, runs in arms.items()}
    for arm, runs in arms.items():
        classes = {c: np.mean([run[0].classes[c].ap50 for run in runs]) for c in data.classes}
        seeds = [run[0].map50 for run in runs]
        print(
            f"{arm:14} {np.mean(seeds):.3f}",
            *(f"{c} {v:.3f}" for c, v in classes.items()),
            np.round(seeds, 3),
        )
    for first, second in [
        *PAIRS,
        ("quarter", "suggested"),
        ("random 100", "picked 100"),
        ("real", "plumes"),
    ]:
        if {first, second} <= arms.keys():
            print(f"{second} over {first}:", np.round(interval_of(drawn[second] - drawn[first]), 3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["prepare", "score"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data = split(args.data, args.seed)
    prepare(data, args.work, args.seed) if args.stage == "prepare" else score(data, args.work)
