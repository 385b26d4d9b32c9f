"""How the App is set up for a review: its fields, its queues, its editor and its colours."""

from typing import Any

from firedata.imaging.sheets import css_colour
from firedata.review.database import fiftyone
from firedata.review.documents import FIX, OUTLINES, PROPOSED, TRUTH
from firedata.review.states import ACCEPT, REJECT

_METADATA = "width", "height", "size_bytes", "mime_type", "num_channels"
_LISTS = {
    "parents": "The images that it was made from, by name. Filter `children` to see them.",
    "children": "The images that were made from it, by name. Filter `parents` to see them.",
    "findings": "The kinds of the audit's findings.",
    "details": "What the audit says of it.",
    "faults": "What is doubted in its labels. The tag `fix` mends that as proposed.",
    "checked": "The classes that someone has looked for.",
}


def declare_fields(dataset: Any) -> None:
    """The App cannot show or filter a field whose type it had to guess from empty values."""
    fo = fiftyone()
    for name, description in _LISTS.items():
        dataset.add_sample_field(
            name, fo.ListField, subfield=fo.StringField, description=description
        )
    for name in ("doubt", "least_confidence"):
        dataset.add_sample_field(name, fo.FloatField)
    for name, kind in ((TRUTH, fo.Detections), (PROPOSED, fo.Detections), (OUTLINES, fo.Polylines)):
        dataset.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=kind)
    for path in (
        f"{TRUTH}.detections.maker",
        f"{TRUTH}.detections.box_id",
        f"{PROPOSED}.detections.fault",
    ):
        dataset.add_sample_field(path, fo.StringField)


def arrange(dataset: Any, classes: tuple[str, ...]) -> None:
    dataset.classes = {TRUTH: list(classes)}
    for name, view in _queues(dataset).items():
        dataset.save_view(name, view, overwrite=True)
    if classes:
        choice = "radio" if len(classes) <= 5 else "dropdown"
        tags = {"type": "list<str>", "component": "checkboxes"}
        schemas = {
            TRUTH: {
                "type": "detections",
                "component": choice,
                "classes": list(classes),
                "default": classes[0],
                "attributes": [],
            },
            "tags": tags | {"values": [ACCEPT, REJECT]},
            "checked": tags | {"values": list(classes)},
            "scene": {"type": "str", "component": "text"},
        }
        dataset.set_label_schemas(schemas)
        dataset.activate_label_schemas(
            [f for f in schemas if f not in dataset.active_label_schemas]
        )
    _lay_out(dataset, classes)
    dataset.save()


def _lay_out(dataset: Any, classes: tuple[str, ...]) -> None:
    """Give each class a colour, and put what a reviewer needs at the top of the sidebar."""
    fo, config = fiftyone(), dataset.app_config
    overlays = [f for f in dataset.get_field_schema() if f.startswith("predictions")]
    by_class = [
        {"value": label, "color": css_colour(number)} for number, label in enumerate(classes)
    ]
    fields = [{"path": path, "valueColors": by_class} for path in (TRUTH, OUTLINES)]
    for path, colour in ((PROPOSED, "#ffffff"), *((path, "#ffe14d") for path in overlays)):
        values = [{"value": label, "color": colour} for label in (*classes, "delete")]
        fields.append({"path": path, "valueColors": values})
    config.color_scheme = fo.ColorScheme(color_by="value", opacity=1, fields=fields)
    groups = {
        "tags": ["tags", "_label_tags"],
        "review": ["name", "faults", "doubt", "findings", "details", "checked"],
        "labels": [TRUTH, PROPOSED, OUTLINES, *overlays],
        "relatives": ["scene", "parents", "children", "origin", "source"],
    }
    listed = {path for paths in groups.values() for path in paths}
    rest = [path for path in dataset.get_field_schema() if path not in {*listed, "metadata"}]
    config.sidebar_groups = [
        *(
            fo.SidebarGroupDocument(name=name, paths=paths, expanded=True)
            for name, paths in groups.items()
        ),
        fo.SidebarGroupDocument(
            name="metadata", paths=[f"metadata.{f}" for f in _METADATA], expanded=False
        ),
        fo.SidebarGroupDocument(name="other", paths=rest, expanded=False),
    ]
    config.active_fields = fo.ActiveFields(
        paths=["faults", TRUTH, PROPOSED, *overlays], exclude=False
    )


def _queues(dataset: Any) -> dict[str, Any]:
    field, verdicts = fiftyone().ViewField, [ACCEPT, FIX, REJECT]
    waiting = dataset.match({"tags": {"$nin": verdicts}})
    # A pasted object is the likeliest to be wrong, and a fault costs more where it was copied.
    risk = field("origin").is_in(["fused", "plume"]).if_else(1000, 0) + field("descendants")
    return {
        "doubted": waiting.match({"doubt": {"$gt": 0}, "judged": False}).sort_by(
            "doubt", reverse=True
        ),
        "suggested": waiting.match(
            {f"{TRUTH}.detections": {"$elemMatch": {"maker": "model", "tags": {"$nin": verdicts}}}}
        )
        .match(field("origin") == "real")
        .sort_by("least_confidence"),
        "leaks": waiting.match(field("leak")).sort_by("scene"),
        "duplicates": waiting.match(field("duplicate_group") >= 0).sort_by("duplicate_group"),
        "findings": waiting.match({"findings.0": {"$exists": True}}),
        "generated": waiting.match(field("origin") != "real").sort_by(risk, reverse=True),
        "rejected": dataset.match(
            {"$or": [{"tags": REJECT}, {f"{TRUTH}.detections.tags": REJECT}]}
        ),
    }
