"""Give each image of an output a name that the trainer can take, and a path."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from firedata.core.boxes import with_distinct_ids
from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.names import unique_names
from firedata.core.paths import suffix_of
from firedata.core.samples import Sample
from firedata.formats.declaration import Layout, Placed
from firedata.imaging.export import SUFFIX_OF, export_format
from firedata.imaging.probe import SUFFIXES
from firedata.runtime.parallel import parallel_map

_MAX_STEM_BYTES = 240


def with_fit_names(data: Dataset, layout: Layout) -> Dataset:
    names = [sample.name for sample in data.samples]
    wanted = [_shortened(layout.not_in_names.sub("_", name)) for name in names]
    if wanted == names == unique_names(names):
        return data
    # A name that needs no change keeps its claim over one that was changed into it.
    order = sorted(range(len(names)), key=lambda i: wanted[i] != names[i])
    final = dict(zip(order, unique_names([wanted[i] for i in order]), strict=True))
    return data.with_samples(
        (replace(sample, name=final[index]) for index, sample in enumerate(data.samples)),
        (
            Finding(Kind.RENAMED, sample.image.shown, f"now {final[index]}")
            for index, sample in enumerate(data.samples)
            if final[index] != sample.name
        ),
    )


def with_fit_boxes(data: Dataset, layout: Layout) -> Dataset:
    """The dataset as it will be read back, so that the sidecar takes no loss for an edit."""
    if not layout.fit:
        return data
    fitted = parallel_map(
        partial(layout.fit, classes=data.classes), data.samples, "Tracing", bound="python"
    )
    pairs = list(zip(data.samples, fitted, strict=True))
    return data.with_samples(
        (replace(sample, boxes=with_distinct_ids(boxes)) for sample, (boxes, _) in pairs),
        (Finding(kind, s.image.shown, detail) for s, (_, notes) in pairs for kind, detail in notes),
    )


def image_changes(data: Dataset, layout: Layout) -> Iterator[Finding]:
    """The images that cannot be copied byte for byte."""
    for image in (sample.image for sample in data.samples):
        if image.deep:
            yield Finding(Kind.STRETCHED, image.shown)
        elif image.orientation != 1:
            yield Finding(Kind.EXIF_ROTATION, image.shown)
        elif (file_format := export_format(image, layout.image_formats)) != image.format:
            yield Finding(Kind.RECODED, image.shown, f"now {file_format.upper()}")
        elif image.jpeg_end is not None:
            yield Finding(Kind.JPEG_TAIL, image.shown)


def place(layout: Layout, labels_only: bool, sample: Sample) -> Placed:
    if labels_only:
        suffix = _own_suffix(sample)
    else:
        suffix = SUFFIX_OF[export_format(sample.image, layout.image_formats)]
    return Placed(sample, f"{layout.image_folder(sample)}/{sample.name}{suffix}")


def _shortened(name: str) -> str:
    return name if len(name) < 60 else name.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")


def _own_suffix(sample: Sample) -> str:
    """The suffix of the image where it lies, for labels that will be used beside it."""
    path = sample.image.path
    return (
        path[path.rfind(".") :]
        if suffix_of(path) in SUFFIXES
        else SUFFIX_OF.get(sample.image.format, ".png")
    )
