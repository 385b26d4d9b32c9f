"""What is known for sure about which images belong together, without looking at them."""

import re
from collections.abc import Callable, Hashable, Sequence

from firedata.analysis.scenes.links import Link, Reason, sharing
from firedata.core.errors import BadOption, FiredataError
from firedata.core.names import VIDEO_SUFFIXES
from firedata.core.paths import name_of
from firedata.core.samples import Sample

# `clip_mp4-12`: how Roboflow and `firedata frames` name a frame of clip.mp4. Elsewhere, `ts` is a
# timestamp.
_CLIP_FRAME = re.compile(
    rf"(?i)(.+)[._](?!ts(?!-\d{{6}}))({'|'.join(VIDEO_SUFFIXES)})[-_.# ]+(frame|t=)?[-_]?\d"
)


def known_links(samples: Sequence[Sample], group_by: str | None) -> list[Link]:
    """Links between the real samples that share a frame, a clip's name, a key or a record."""
    user_key = _user_key(group_by)
    if group_by and samples and not any(user_key(sample) for sample in samples):
        example = samples[0].root.file
        raise FiredataError(f"--group-by {group_by!r} matches no path, such as {example!r}.")
    keys: list[tuple[Callable[[Sample], Hashable], Reason]] = [
        (lambda sample: sample.origin.parents and sample.root, "same picture"),  # Its tiles.
        (lambda sample: (clip := _CLIP_FRAME.match(name_of(sample.root.file))) and clip[1], "name"),
        (user_key, "name"),
        (lambda sample: sample.scene, "recorded"),
    ]
    return [
        link
        for key, reason in keys
        for link in sharing((None if s.generated else key(s) or None for s in samples), reason)
    ]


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
