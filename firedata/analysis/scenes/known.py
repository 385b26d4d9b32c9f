"""What is known for sure about which images belong together, without looking at them."""

import re
from collections.abc import Callable, Hashable, Sequence

from firedata.core.errors import BadOption, FiredataError
from firedata.core.names import VIDEO_SUFFIXES
from firedata.core.samples import Sample

# `clip_mp4-12`: how Roboflow and `firedata frames` name a frame of clip.mp4. Elsewhere, `ts` is a
# timestamp.
_CLIP_FRAME = re.compile(
    rf"(?i)(.+)[._](?!ts(?!-\d{{6}}))({'|'.join(VIDEO_SUFFIXES)})[-_.# ]+(frame|t=)?[-_]?\d"
)


def known_keys(samples: Sequence[Sample], group_by: str | None) -> list[list[Hashable]]:
    """For each sample, keys that it shares with others of its scene."""
    user_key = _user_key(group_by)
    if group_by and samples and not any(user_key(sample) for sample in samples):
        example = samples[0].root.file
        raise FiredataError(f"--group-by {group_by!r} matches no path, such as {example!r}.")
    keys = []
    for sample in samples:
        clip = _CLIP_FRAME.match(sample.root.file.rpartition("/")[2])
        found = {
            "scene": sample.scene,
            "file": sample.origin.parents and sample.root,  # The tiles of one frame.
            "clip": clip and clip[1],
            "user": user_key(sample),
        }
        keys.append([item for item in found.items() if item[1]])
    return list(map(list, keys))


def _user_key(group_by: str | None) -> Callable[[Sample], Hashable]:
    if not group_by:
        return lambda sample: None
    if group_by == "folder":
        return lambda sample: (sample.root.source, sample.root.file.rpartition("/")[0])
    try:
        pattern = re.compile(group_by)
    except (re.PatternError, OverflowError, RecursionError) as error:
        raise BadOption(
            f"--group-by {group_by!r} is neither `folder` nor a regular expression: {error}."
        ) from None

    def key(sample: Sample) -> Hashable:
        path = sample.root.file
        found = pattern.search(path.rpartition("/")[2]) or pattern.search(path)
        return found and (found.groups() or found[0])

    return key
