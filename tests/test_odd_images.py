"""Images that are damaged, deeper than 8 bits, or turned by a late EXIF chunk."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import firedata
from painting import FIRE, FIRE_ROW, boxes_of, encoded, kinds_of, paint_of, picture, tree


def with_image(content, name="a.jpg"):
    others = {f"i{n}.jpg": encoded(picture(seed=n + 1)) for n in range(4)}
    labels = {f"{Path(file).stem}.txt": FIRE_ROW for file in (name, *others)}
    return tree({name: content, **others, **labels, "classes.txt": "fire"})


def damaged(kind, place=0.5, **options):
    content = bytearray(encoded(picture(size=(320, 240)), **options))
    start = int(len(content) * place)
    content[start : start + 1500] = bytes(1500) if kind == "zeroed" else b""
    return bytes(content)


@pytest.mark.parametrize("kind", ["zeroed", "cut"])
@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"restart_marker_rows": 1}])
def test_damage_inside_a_jpeg_is_named_and_skip_bad_gets_past_it(cli, kind, options):
    source = with_image(damaged(kind, **options))
    found = cli("audit", source, "--json")
    assert [Path(f["file"]).name for f in found["findings"] if f["kind"] == "bad-image"] == [
        "a.jpg"
    ]
    for command in ("split", "dedupe", "resize", "tile --size 64", "augment --flip 1x"):
        name, *words = command.split()
        assert "--skip-bad" in cli(name, source, "-o", name, *words, code=1)
        cli(name, source, "-o", name, *words, "--skip-bad")
        assert not list(Path(name).rglob("a[._]*jpg"))


@pytest.mark.parametrize("place", np.linspace(0.1, 0.9, 40))
def test_convert_copies_no_jpeg_with_a_zeroed_stretch(place):
    with pytest.raises(firedata.BadInput, match="overwritten with zeros"):
        firedata.convert(with_image(damaged("zeroed", place)), "out")


def test_flat_areas_and_padding_are_no_damage():
    flat = encoded(np.pad(picture(), ((900, 900), (0, 0), (0, 0))), optimize=True)
    assert bytes(64) in flat[flat.rfind(b"\xff\xda") :]
    padded = encoded()[:-2] + bytes(300) + b"\xff\xd9"
    source = tree({"flat.jpg": flat, "padded.jpg": padded})
    assert len(firedata.convert(source, "out", unlabelled="negative", skip_bad=True)) == 2


def thermal(dtype, cold, warm, channels=None):
    heat = np.random.default_rng(0).uniform(cold, cold + (warm - cold) / 10, (60, 80))
    heat[12:36, 10:40] = warm
    heat[50, 70], heat[5, 5] = 0, np.nan if dtype == "float32" else 65535  # Dead pixels.
    return (np.dstack([heat] * 3) if channels else heat).astype(dtype)


@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        (".png", thermal("uint16", 7400, 7650)),
        (".png", thermal("uint16", 7400, 7650, channels=3)),
        (".tiff", thermal("uint16", 7400, 7650)),
        (".tiff", thermal("uint16", 7400, 7650, channels=3)),
        (".pgm", thermal("uint16", 7400, 7650)),
        (".tiff", thermal("float32", 290, 700)),
        (".tiff", thermal("float32", 0.2, 0.3)),
    ],
)
def test_a_thermal_image_keeps_its_fire_in_8_bits(suffix, values):
    source = with_image(cv2.imencode(suffix, values)[1].tobytes(), f"a{suffix}")
    firedata.commit(firedata.read(source))
    assert "stretched" in kinds_of(firedata.convert("latest", "out"))
    written = cv2.imread("out/images/train/a.png", cv2.IMREAD_UNCHANGED)
    resized = firedata.decode(
        firedata.resize(firedata.read(source), 160, rect=True, stride=8).samples[0].image
    )
    for pixels in (written, resized[::2, ::2]):
        assert pixels.dtype == np.uint8
        assert pixels[14:34, 12:38].min() > 245
        assert pixels[40:, :60].mean() < 20


def test_a_pngs_exif_after_its_pixels_turns_it():
    exif = Image.Exif()
    exif[0x0112] = 6
    chunk = b"eXIf" + exif.tobytes()[6:]
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    png = encoded(np.rot90(picture()), "PNG")
    firedata.convert(with_image(png[:-12] + framed + png[-12:], "a.png"), "out")
    assert boxes_of("out")["a"] == [FIRE]
    assert paint_of(np.asarray(Image.open("out/images/train/a.png")), "fire")[13:35, 11:39].all()


@pytest.mark.parametrize(
    ("dtype", "no_data"), [("uint16", 65535), ("uint16", 0), ("float32", -9999)]
)
def test_a_maps_border_does_not_set_the_range(dtype, no_data):
    values = np.pad(thermal(dtype, 29000, 29400)[8:48], 20, constant_values=no_data)
    data = firedata.read(with_image(cv2.imencode(".tiff", values)[1].tobytes(), "a.tiff"))
    pixels = firedata.decode(data.samples[0].image)[20:-20, 20:-20]
    assert (pixels[6:26, 12:38].min() > 245, pixels[30:].mean() < 20) == (True, True)
