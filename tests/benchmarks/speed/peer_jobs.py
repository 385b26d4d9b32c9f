"""The peers' side of each race, run with their own Python: python peer_jobs.py JOB SRC OUT"""

import sys
import time
from pathlib import Path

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


def cleanvision(source, out):
    from cleanvision import Imagelab

    Imagelab(source).find_issues({"exact_duplicates": {}, "near_duplicates": {}}, n_jobs=2)


def ultralytics(source, out, cache):
    """Its loader, with Mosaic-4, flips and HSV, on two processes. Imports are not timed."""
    from multiprocessing import Process

    import cv2
    from ultralytics.cfg import get_cfg
    from ultralytics.data.dataset import YOLODataset

    start = time.perf_counter()
    Path(out).mkdir()
    cv2.setNumThreads(0)
    options = {"imgsz": 640, "cache": "ram" if cache == "ram" else False, "hyp": get_cfg()}
    data = YOLODataset(
        f"{source}/images/train", data={"names": {0: "fire"}, "nc": 1, "channels": 3}, **options
    )
    data.transforms.transforms.pop()  # The last step makes tensors.

    def work(first):
        for number in range(first, MOSAICS, 2):
            item = data[number % len(data)]
            cv2.imwrite(f"{out}/{number}.jpg", item["img"], [cv2.IMWRITE_JPEG_QUALITY, 95])
            Path(f"{out}/{number}.txt").write_text(
                "\n".join(map(str, item["instances"].bboxes.tolist()))
            )

    workers = [Process(target=work, args=(first,)) for first in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
    print(time.perf_counter() - start)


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
