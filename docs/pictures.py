"""Make the pictures in docs/images from samples/: python docs/pictures.py. Needs Playwright."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import firedata
from firedata.imaging.pixels import open_with_pillow
from firedata.imaging.sheets import boxed, contact_sheet, sheet

HERE = Path(__file__).parent


def save(png: bytes, name: str) -> None:
    Image.open(io.BytesIO(png)).convert("RGB").save(HERE / "images" / name, quality=85)


def fusion(data: firedata.Dataset, folder: Path) -> bytes:
    cutouts = firedata.key(data, folder / "cutouts").cutouts
    by_origin = {sample.origin: sample for sample in data.samples}
    unburnt = {s.root: s for s in data.samples if s.origin.kind == "background"}
    fused = [s for s in data.samples if s.origin.kind == "fused" and len(s.boxes) == 1]
    pictures = []
    for sample in sorted(fused, key=lambda s: -s.boxes[0].height)[:2]:
        background, flame = sample.origin.parents
        cutout = next(cutout for cutout in cutouts if cutout.origin == flame)
        shown = by_origin[flame.parents[0]], unburnt[background], sample
        row = [boxed(s.image, s.boxes, data.classes, 300) for s in shown]
        pictures += [row[0], open_with_pillow(cutout.path, "RGBA"), *row[1:]]
    return sheet(pictures, ["labelled", "keyed", "background", "fused"] * 2, 4)


with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
    folder = Path(name)
    data = firedata.run("demo", folder / "out", store=folder / "store").data
    kinds = ("fused", "mosaic4", "mosaic6", "cutout")
    burning = [[s for s in data.samples if s.origin.kind == kind and s.boxes] for kind in kinds]
    save(contact_sheet([part[1] for part in burning], data.classes), "generated.jpg")
    save(fusion(data, folder), "fusion.jpg")
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1140, "height": 1130})
    page.goto((folder / "out/report.html").as_uri())
    save(page.screenshot(), "report.jpg")
