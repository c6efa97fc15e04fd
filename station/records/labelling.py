"""Stored cycles as a data set to label, with what the station found as a first draft."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from imaging.errors import StationError
from imaging.pixels import Image
from models.datasets.sample import Mark, Sample
from models.datasets.writer import DatasetWriter
from models.defects import Extent
from station.records.bundle import frame_name
from station.records.folder import DataFolder
from station.records.record import Record, Take
from station.records.replay import StoredCycle, view_images
from station.records.tape import read_frame


def export_cycles(records: Iterable[Record], data: DataFolder, folder: Path, *, drafts: bool = True) -> Counter[str]:
    """Each view as it was inspected. Counts `cycles`, `images` and `marks`, and cycles `without_frames`."""
    writer = DatasetWriter(folder, drafts=True)
    counts = Counter(cycles=0, images=0, marks=0, without_frames=0)
    for record in records:
        images = _views(StoredCycle.in_folder(record, data))
        counts["cycles" if images else "without_frames"] += 1
        for view, image in images.items():
            marks = _marks(record, view) if drafts else ()
            size, part = (image.shape[1], image.shape[0]), record.serial or f"record-{record.id}"
            note = f"record {record.id}, {record.result['verdict']}" + (", model-labelled" if marks else "")
            writer.add(Sample(Path(frame_name(record, Take(view, 0))), size, marks, part, "train"), image, note)
            counts.update(images=1, marks=len(marks))
    writer.finish()
    return counts


def _views(cycle: StoredCycle) -> dict[str, Image]:
    if cycle.obstacle:
        return {}
    frames = {take.view: take.frame for take in cycle.record.takes if take.frame is not None and not take.ev}
    try:
        if any(view["fused"] for view in cycle.record.decided.get("views", ())):
            return view_images(cycle)
        return {view: read_frame(cycle.frames[frame]) for view, frame in frames.items()}
    except StationError:
        if all(path.exists() for path in cycle.frames):
            raise
        return {}  # a running station has just let them go, or has yet to write them


def _marks(record: Record, view: str) -> tuple[Mark, ...]:
    """Every defect that the view showed, whether or not a rule tolerated it."""
    return tuple(
        Mark(defect["label"], Extent(*glimpse["box"]))
        for defect in record.decided.get("defects", ())
        for glimpse in defect["seen"] or [defect]
        if glimpse["view"] == view
    )
