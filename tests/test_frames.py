from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import firedata
from painting import kinds_of, picture, tree


def video(name, pictures):
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for pixels in pictures:
        writer.write(pixels)
    writer.release()
    return name


def test_frames_samples_by_rate_or_by_change_and_its_names_make_one_scene():
    clip = video("my clip.avi", [picture((), (160, 120), n // 15) for n in range(30)])
    names = [path.name for path in firedata.frames(clip, "rate")]
    assert names == [f"my_clip_avi-0000{n}0.jpg" for n in range(3)]
    assert [path.stem[-2:] for path in firedata.frames(clip, "change", change=0.1)] == ["00", "15"]
    assert firedata.audit(firedata.read("change", unlabelled="negative")).scenes == 1


def test_a_damaged_video_is_named():
    Path("bad.mp4").write_bytes(b"nothing")
    with pytest.raises(firedata.FiredataError, match=r"bad\.mp4 cannot be played"):
        firedata.frames("bad.mp4", "out")


def timed_video(name, milliseconds, rotation=0, **options):
    Path(name).parent.mkdir(exist_ok=True)
    with av.open(name, "w", "mp4", options) as file:
        stream = file.add_stream("libx264", options={"g": "5", "bf": "0"})
        stream.width, stream.height, stream.codec_context.time_base = 160, 120, Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for number, time in enumerate(milliseconds):
            frame = av.VideoFrame.from_ndarray(picture(size=(160, 120), seed=number))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(name)


def test_a_variable_rate_clip_is_sampled_by_its_timestamps():
    clip = timed_video("v.mp4", [*range(0, 3000, 50), *range(3000, 6000, 500)])
    assert [int(p.stem[-6:]) for p in firedata.frames(clip, "out")] == [0, 20, 40, 60, 62, 64]


def test_frames_go_on_past_damage_and_it_is_reported(cli):
    clip = timed_video("v.mp4", range(0, 20_000, 200))
    content = bytearray(clip.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 9000] = bytes(9000)
    clip.write_bytes(content)
    found = firedata.frames(clip, "out")
    assert (len(found) >= 18, kinds_of(found)) == (True, ["damaged-video"])
    assert "v.mp4" in cli("frames", clip, "-o", "again")


def test_a_clip_that_is_cut_short_is_reported():
    clip = timed_video("v.mp4", range(0, 10_000, 200), movflags="faststart")
    assert not firedata.frames(clip, "whole").findings
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert kinds_of(firedata.frames(clip, "out")) == ["damaged-video"]


def test_every_file_of_a_folder_is_cut_or_named():
    timed_video("card/linked.mp4", [0]), timed_video("src/phone.3gp", [0])
    (tree({"notes.doc": "x", "bad.avi": "x"}) / "card").symlink_to(Path("card").resolve())
    found = firedata.frames("src", "out")
    assert [path.name for path in found] == ["linked_mp4-000000.jpg", "phone_3gp-000000.jpg"]
    assert kinds_of(found) == ["damaged-video", "other-file"]


def test_a_phones_clip_comes_out_upright():
    (path,) = firedata.frames(timed_video("v.mp4", [0], rotation=-90), "out")
    expected = cv2.VideoCapture("v.mp4").read()[1]
    assert expected.shape == (160, 120, 3)
    assert np.abs(cv2.imread(path).astype(int) - expected).mean() < 5


def plain_video(name, codec, pixel_format):
    with av.open(name, "w") as file:
        stream = file.add_stream(codec, rate=10, width=160, height=120, pix_fmt=pixel_format)
        for number in range(50):
            file.mux(
                stream.encode(av.VideoFrame.from_ndarray(picture(size=(160, 120), seed=number)))
            )
        file.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize(("name", "kept"), [("v.mkv", 0), ("v.mkv", 1), ("v.avi", 0)])
def test_missing_stretches_are_reported_in_other_containers(name, kept):
    clip = plain_video(name, "mjpeg", "yuvj420p")
    assert not firedata.frames(clip, "whole").findings
    third = len(content := clip.read_bytes()) // 3
    clip.write_bytes(content[:third] + (bytes(third) + content[2 * third :]) * kept)
    assert kinds_of(firedata.frames(clip, "out")) == ["damaged-video"]


def test_a_bare_stream_is_sampled_at_its_own_rate():
    assert len(firedata.frames(plain_video("v.h264", "libx264", "yuv420p"), "out")) == 5
