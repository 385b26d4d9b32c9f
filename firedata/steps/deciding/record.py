"""Look decisions up by the image that they are about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.formats.decisions import Decision


def decision_on(sample: Sample, **fields: Any) -> Decision:
    """A decision about a sample from `with_identities`. A tile stands for its whole source file."""
    if sample.generated:
        return Decision(sample.name, sha256=sample.image.digest, **fields)
    return Decision(sample.root.file, bytes=sample.root.nbytes, sha256=sample.root.digest, **fields)


class Record:
    def __init__(self, decisions: Iterable[Decision]) -> None:
        self.decisions = list(decisions)
        self._by_digest: dict[str, list[int]] = defaultdict(list)
        self._by_file: dict[str, list[int]] = defaultdict(list)
        for place, decision in enumerate(self.decisions):
            self._by_digest[decision.sha256].append(place)
            self._by_file[fold(decision.file.replace("\\", "/"))].append(place)
        self._by_digest.pop("", None)

    def about(self, sample: Sample) -> list[Decision]:
        """The decisions about the sample itself, in the file's order."""
        own = (
            Origin("", file=sample.name, digest=sample.image.digest)
            if sample.generated
            else sample.root
        )
        named = [
            p for p in self._by_file.get(fold(sample.name), ()) if not self.decisions[p].sha256
        ]
        return [self.decisions[place] for place in sorted({*self._places(own), *named})]

    def about_file(self, leaf: Origin) -> list[Decision]:
        return [self.decisions[place] for place in sorted(self._places(leaf))]

    def _places(self, leaf: Origin) -> list[int]:
        named = [
            place
            for place in self._by_file.get(fold(leaf.file), ())
            if self.decisions[place].bytes in (0, leaf.nbytes)
            and not (self.decisions[place].sha256 and leaf.digest)
        ]
        return self._by_digest.get(leaf.digest, []) + named


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """Of the decisions about one image, those that no later `restore` takes back."""
    kept: list[Decision] = []
    for decision in decisions:
        if decision.action != "restore":
            kept.append(decision)
        else:
            target = decision.id or decision.box
            kept = [
                d
                for d in kept
                if d.action not in ("reject", "delete")
                or not (target in (d.id, d.box) if target else not d.on_box)
            ]
    return kept


def is_rejected(decisions: Iterable[Decision]) -> bool:
    return any(d.action == "reject" and not d.on_box for d in standing(decisions))


def in_classes(decisions: Iterable[Decision], classes: Sequence[str]) -> list[Decision]:
    """The decisions with a dataset's spelling. A box that was given a class that it lacks goes."""
    spelling = {fold(label): label for label in classes}
    kept = []
    for decision in decisions:
        if label := spelling.get(fold(decision.label)):
            kept.append(replace(decision, label=label))
        elif decision.action not in ("set", "check", "accept") or not decision.label:
            kept.append(decision)
        elif decision.id:
            kept.append(replace(decision, action="delete"))
    return kept
