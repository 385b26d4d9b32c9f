"""Scenes that a person has named. Images of one name are joined, and those of two never are."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from firedata.analysis.scenes.links import Forest, Link, sharing
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption
from firedata.core.findings import Finding, Kind
from firedata.core.names import fold
from firedata.core.samples import Sample
from firedata.imaging.digests import digests_of

_BY_HAND = "by hand: "  # How a recorded scene starts if a person named it.


def by_hand(name: str) -> str:
    """The recorded scene of an image that a person put under a name."""
    return _BY_HAND + name.removeprefix(_BY_HAND)


def ruling_on(sample: Sample) -> str | None:
    """The sample's recorded scene, if a person named it."""
    return sample.scene if (sample.scene or "").startswith(_BY_HAND) else None


def with_rulings(data: Dataset, file: Path | None) -> Dataset:
    """The dataset with the scenes that a YAML file names, in the place of any named before.

    The file maps each name to a list of images. An image is given by its name in the dataset, its
    SHA-256, or the end of its path.
    """
    if file is None:
        return data
    try:
        document = yaml.load(Path(file).read_bytes(), yaml.BaseLoader)
        listed = msgspec.convert(document or {}, dict[str, list[str]])
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise BadOption(
            f"{file} is not a list of scenes ({error}). Write lines like `ridge: [a.jpg, b.jpg]`."
        ) from None
    real, meant = data.real(), defaultdict(set)
    digests = digests_of([sample.image for sample in real])
    for sample, digest in zip(real, digests, strict=True):
        for path in (sample.image.shown, sample.root.file):
            parts = _spelling(path).split("/")
            for start in range(len(parts)):
                meant["/".join(parts[start:])].add(digest)
        meant[_spelling(sample.name)].add(digest)
        meant[digest].add(digest)
    names: dict[str, str] = {}
    findings = []
    for name, entry in ((name, entry) for name, entries in listed.items() for entry in entries):
        found = meant[_spelling(entry)]
        if len(found) > 1:
            raise BadOption(
                f"{file}: {len(found)} images are called {entry}. Give more of its path."
            )
        if not found:
            findings.append(Finding(Kind.STALE_SCENE, str(file), entry))
        elif (other := names.setdefault(min(found), name)) != name:
            raise BadOption(f"{file}: {entry}, or an equal file, is in both {other} and {name}.")
    scenes = {s.name: by_hand(names[d]) for s, d in zip(real, digests, strict=True) if d in names}
    samples = (
        replace(s, scene=scenes.get(s.name, s.scene and s.scene.removeprefix(_BY_HAND)))
        for s in data.samples
    )
    return data.with_samples(samples, findings)


def ruled(samples: Sequence[Sample], links: Sequence[Link]) -> Forest:
    """The scenes that `links` give, with each chain between two named ones cut at its weakest."""
    names = [ruling_on(sample) for sample in samples]
    joined = sharing(names, "by hand")
    if len(set(names) - {None}) > 1:
        # With all named images taken for one scene, no link that would join two of them is needed.
        cut = Forest(len(samples))
        cut.join(sharing((name and True for name in names), "by hand"))
        cut.join(sorted(links, key=lambda link: (link.reason == "recorded", -link.strength)))
        links = [link for link in cut.links if link.reason != "by hand"]
    forest = Forest(len(samples))
    forest.join([*links, *joined])
    return forest


def _spelling(path: str) -> str:
    return fold(path.replace("\\", "/"))
