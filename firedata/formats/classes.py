"""One list of classes for several sources, with the user's renames and drops."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from firedata.core.errors import BadOption, FiredataError, unknown
from firedata.core.names import fold, listed

Names = str | Sequence[str] | None
Classes = Names | Mapping[str, str | Sequence[str]]  # `a,b`, or `SOURCE=a,b` for one source's ids.
Renames = Mapping[str, str] | str | Sequence[str] | None


class ClassRules(NamedTuple):
    order: list[str]
    ids: dict[str, list[str]]  # For single sources, their class names in the order of their ids.
    rename: dict[str, str]  # By folded old name.
    drop: list[str]
    only: list[str]

    @classmethod
    def parse(cls, classes: Classes, rename: Renames, drop: Names, only: Names) -> ClassRules:
        if not isinstance(rename, Mapping):
            pairs = [text.partition("=") for text in listed(rename)]
            rename = {old: new for old, _, new in pairs}
        for old, new in rename.items():
            if not old.strip() or not new.strip():
                raise BadOption(f"--rename takes old=new, and got {old or new!r}.")
        if isinstance(classes, Mapping):
            order, ids = [], {str(source): listed(names) for source, names in classes.items()}
        else:
            texts = [classes] if isinstance(classes, str) else classes or []
            order = listed(text for text in texts if "=" not in text)
            pairs = [text.rpartition("=") for text in texts if "=" in text]
            ids = {source: listed(names) for source, _, names in pairs}
        if len(set(map(fold, order))) < len(order):
            raise BadOption(f"--classes names a class twice: {', '.join(order)}.")
        renames = {fold(old): new.strip() for old, new in rename.items()}
        return cls(order, ids, renames, listed(drop), listed(only))


class Resolved(NamedTuple):
    classes: tuple[str, ...]
    new_name: dict[str, str | None]  # For each spelling in the files; None if it is dropped.
    respelled: dict[str, str]


def resolve(used: Counter[str], lists: Sequence[Sequence[str]], rules: ClassRules) -> Resolved:
    """Settle spelling and order from the boxes counted in `used` and the sources' class lists.

    The order is that of `--classes`; else the sources' own, if they agree on one that has every
    class; else alphabetical.
    """
    spellings = Counter({name: 0 for names in lists for name in names})
    spellings.update(used)
    usual: dict[str, str] = {}
    for name in sorted(spellings, key=lambda n: (n.strip() != fold(n), -spellings[n], n)):
        usual.setdefault(fold(name), _tidy(name))
    known = {**usual, **{fold(new): new for new in rules.rename.values()}}
    for option, names in (("--rename", rules.rename), ("--drop", rules.drop)):
        for name in names:
            if fold(name) not in known:
                raise FiredataError(f"{option}: {unknown('class', name, usual.values())}")
    known.update({fold(name): name for name in rules.order})
    dropped, only = set(map(fold, rules.drop)), set(map(fold, rules.only))

    def renamed(name: str) -> str | None:
        key = fold(rules.rename.get(fold(name), name))
        return None if {key, fold(name)} & dropped or (only and key not in only) else known[key]

    new_name = {name: renamed(name) for name in spellings}
    in_use = {new for name in used if (new := new_name[name])}
    if only and used and not in_use:
        raise FiredataError(
            f"No box has the class {' or '.join(rules.only)}; the classes are "
            f"{', '.join(usual.values())}. Rename the right one, as in rename "
            f"{next(iter(usual.values()))}={rules.only[0]}."
        )
    orders = {tuple(dict.fromkeys(filter(None, map(renamed, names)))) for names in lists} - {()}
    every = in_use.union(*orders)
    if rules.order:
        if missing := sorted(in_use - set(rules.order)):
            raise FiredataError(
                f"Boxes have the class {missing[0]!r}, which --classes lacks. Add it there, or "
                f"pass --rename '{missing[0]}=NAME' or --drop '{missing[0]}'."
            )
        classes = tuple(rules.order)
    elif len(orders) == 1 and set(next(iter(orders))) == every:
        classes = orders.pop()
    else:
        classes = tuple(sorted(every, key=fold))
    respelled = {name: usual[fold(name)] for name in spellings if name != usual[fold(name)]}
    return Resolved(classes, new_name, respelled)


def _tidy(name: str) -> str:
    """A name that fits on one line of a class list and in XML."""
    return "".join(char if char.isprintable() else " " for char in name).strip()
