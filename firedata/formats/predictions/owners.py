"""Find the image that each file of predictions is for.

A trainer may have read the source files, or an output in which repeated stems were renamed.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from firedata.core.errors import BadFile
from firedata.core.names import fold
from firedata.core.paths import stem_of, suffix_of
from firedata.core.samples import Sample
from firedata.imaging.probe import SUFFIXES


def source_stem(sample: Sample) -> str:
    """The folded stem of the file that a sample was first read from, if it is still that image."""
    return fold(sample.name if sample.origin.parents else stem_of(sample.origin.file))


def find_owners(
    stems: Collection[str], every: Sequence[Sample], asked: Sequence[Sample]
) -> tuple[dict[str, Sample], dict[str, Sample]]:
    """The sample among `every` for each folded stem that has one, and those that were a choice.

    `asked` are the samples being scored. Raises `BadFile` if a stem could be any of several.
    """
    by_name = {fold(sample.name): sample for sample in every}
    by_source = defaultdict(list)
    for sample in every:
        by_source[source_stem(sample)].append(sample)
    keys = {
        stem: stem_of(stem) if stem not in by_name and suffix_of(stem) in SUFFIXES else stem
        for stem in stems
    }
    if any(key in by_name and key not in by_source for key in keys.values()):
        return {stem: by_name[key] for stem, key in keys.items() if key in by_name}, {}
    names = {sample.name for sample in asked}
    fitting = {stem: by_source[key] for stem, key in keys.items() if key in by_source}
    beyond = any(names.isdisjoint(s.name for s in found) for found in fitting.values())
    owners, chosen = {}, {}
    for stem, found in fitting.items():
        inside = [sample for sample in found if sample.name in names]
        if len(found) > 1 and inside:
            if len(inside) > 1 or beyond:
                inside = [
                    s
                    for s in found
                    if fold(stem_of(s.image.shown.replace("\\", "/"))) == keys[stem]
                ]
            if len(inside) != 1:
                raise BadFile(
                    f"the stem {stem} is that of both {found[0].image.shown} and "
                    f"{found[1].image.shown}, so its predictions cannot be told apart. Convert "
                    "the dataset, which gives each image a name of its own, and predict on that"
                )
            chosen[stem] = inside[0]
        owners[stem] = (inside or found)[0]
    return owners, chosen
