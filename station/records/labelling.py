"""Stored cycles as a data set to label, with what the station found as a first draft."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from imaging.errors import StationError
from models.datasets.sample import Mark, Sample
from models.datasets.writer import DatasetWriter
from models.defects import Extent
from station.records.bundle import frame_name
from station.records.folder import DataFolder
from station.records.record import Record
from station.records.replay import StoredCycle
from station.records.tape import read_frame


def export_cycles(records: Iterable[Record], data: DataFolder, folder: Path, *, drafts: bool = True) -> Counter[str]:
    """Each view at its own exposure. Counts `cycles`, `images` and `marks`, and cycles `without_frames`."""
    writer = DatasetWriter(folder, drafts=True)
    counts = Counter(cycles=0, images=0, marks=0, without_frames=0)
    for record in records:
        cycle = StoredCycle.in_folder(record, data)
        takes = {take.view: take for take in record.takes if take.frame is not None and not take.ev}
        try:
            frames = (
                [] if cycle.obstacle else [(take, read_frame(cycle.frames[take.frame or 0])) for take in takes.values()]
            )
        except StationError:  # a running station may have just let them go
            frames = []
        counts["cycles" if frames else "without_frames"] += 1
        for take, image in frames:
            marks = _marks(record, take.view) if drafts else ()
            size, part = (image.shape[1], image.shape[0]), record.serial or f"record-{record.id}"
            note = f"record {record.id}, {record.result['verdict']}" + (", model-labelled" if marks else "")
            writer.add(Sample(Path(frame_name(record, take)), size, marks, part, "train"), image, note)
            counts.update(images=1, marks=len(marks))
    writer.finish()
    return counts


def _marks(record: Record, view: str) -> tuple[Mark, ...]:
    """Every defect that the view showed, whether or not a rule tolerated it."""
    return tuple(
        Mark(defect["label"], Extent(*glimpse["box"]))
        for defect in record.decided.get("defects", ())
        for glimpse in defect["seen"] or [defect]
        if glimpse["view"] == view
    )
