"""The peers' side of each race, run with their own Python: python peer_jobs.py JOB SRC OUT"""

import os
import sys
import time
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from random import Random

MOSAICS = 3000


def datumaro(source, out):
    import datumaro

    datumaro.Dataset.import_from(source, "voc_detection").export(out, "yolo", save_media=True)


def supervision(source, out):
    import supervision

    data = supervision.DetectionDataset.from_pascal_voc(
        f"{source}/JPEGImages", f"{source}/Annotations"
    )
    data.as_yolo(f"{out}/images", f"{out}/labels", f"{out}/data.yaml")


def fiftyone(source, out):
    import fiftyone as fo

    data = fo.Dataset.from_dir(
        dataset_type=fo.types.VOCDetectionDataset,
        data_path=f"{source}/JPEGImages",
        labels_path=f"{source}/Annotations",
    )
    data.export(out, fo.types.YOLOv5Dataset, label_field="ground_truth")


def cleanvision(source, out):
    from cleanvision import Imagelab

    Imagelab(source).find_issues({"exact_duplicates": {}, "near_duplicates": {}}, n_jobs=2)


def ultralytics(source, out, cache):
    """Its loader, with Mosaic-4, flips and HSV, on two processes. Imports are not timed."""
    import cv2
    from ultralytics.cfg import get_cfg
    from ultralytics.data.dataset import YOLODataset

    start = time.perf_counter()
    cv2.setNumThreads(0)
    options = {"imgsz": 640, "cache": "ram" if cache == "ram" else False, "hyp": get_cfg()}
    data = YOLODataset(
        f"{source}/images/train", data={"names": {0: "fire"}, "nc": 1, "channels": 3}, **options
    )
    data.transforms.transforms.pop()  # The last step makes tensors.

    def make(number):
        item = data[number % len(data)]
        return item["img"], item["instances"].bboxes.tolist()

    _on_two_processes(make, out)
    print(time.perf_counter() - start)


def albumentations(source, out):
    """Mosaic-4, a flip and HSV, from sources that are kept in memory at 640."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as a
    import cv2
    import numpy as np

    start = time.perf_counter()
    cv2.setNumThreads(0)
    paths = sorted(Path(source, "images/train").iterdir())
    steps = [a.Mosaic(target_size=(640, 640), p=1), a.HorizontalFlip(), a.HueSaturationValue(p=1)]
    compose = a.Compose(steps, a.BboxParams("yolo", clip=True))

    @cache
    def load(path):
        image = cv2.imread(str(path))
        scale = min(640 / max(image.shape), 1)
        rows = Path(source, f"labels/train/{path.stem}.txt").read_text().split()
        boxes = np.roll(np.array(rows, np.float32).reshape(-1, 5), -1, 1)
        return {"image": cv2.resize(image, None, fx=scale, fy=scale), "bboxes": boxes}

    def make(number):
        first, *others = map(load, Random(number).sample(paths, 4))
        item = compose(**first, mosaic_metadata=others)
        return item["image"], item["bboxes"].tolist()

    _on_two_processes(make, out)
    print(time.perf_counter() - start)


def _on_two_processes(make, out):
    import cv2

    def work(first):
        for number in range(first, MOSAICS, 2):
            image, boxes = make(number)
            cv2.imwrite(f"{out}/{number}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])
            Path(f"{out}/{number}.txt").write_text("\n".join(map(str, boxes)))

    Path(out).mkdir()
    workers = [get_context("fork").Process(target=work, args=(first,)) for first in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


def firedata_generate(source, out, kind, backgrounds=None):
    """Ours on the same terms: reading and writing are timed, and imports are not."""
    from firedata import augment, read, read_backgrounds, synth, write

    start = time.perf_counter()
    data = read(source)
    if kind == "mosaic":
        data = augment(data, mosaic4=MOSAICS)
    else:
        data = synth(data, read_backgrounds(backgrounds), count=MOSAICS)
    write(data, out, consume=True)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
