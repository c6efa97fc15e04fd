"""The two ends of a record's frames: a frame source that notes what it gave, and one that gives it again."""

from dataclasses import dataclass, field
from pathlib import Path

from imaging.clock import Deadline
from imaging.files import read_image
from imaging.pixels import Image
from station.pipeline.frames import Frame, FrameSource, Shot
from station.records.record import Take
from station.records.tiff import read_pages


@dataclass
class Tape:
    source: FrameSource
    takes: list[Take] = field(default_factory=list)
    frames: list[Image] = field(default_factory=list)

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        try:
            frame = self.source.take(shot, deadline)
        except Exception as fault:
            self.takes.append(Take(shot.view, shot.ev, fault=str(fault)))
            raise
        if frame is None:
            self.takes.append(Take(shot.view, shot.ev))
        else:
            self.takes.append(Take(shot.view, shot.ev, len(self.frames), frame.camera_serial, frame.robot_pose))
            self.frames.append(frame.image)
        return frame


def read_frame(path: Path) -> Image:
    """From the data folder, or from a bundle."""
    return read_pages(path)[0][0] if path.suffix == ".tif" else read_image(path, colour=True)


@dataclass
class Playback:
    """`untaken` gathers the shots that were asked for now, and that the cycle has no answer to."""

    takes: tuple[Take, ...]
    paths: tuple[Path, ...]
    asked: list[Shot] = field(default_factory=list)
    untaken: list[Shot] = field(default_factory=list)
    given: dict[Shot, Frame | None] = field(default_factory=dict)

    def take(self, shot: Shot, deadline: Deadline) -> Frame | None:
        self.asked.append(shot)
        take = next((take for take in self.takes if Shot(take.view, take.ev) == shot and not take.fault), None)
        if take is None:
            self.untaken.append(shot)
        if take is None or take.frame is None:
            return None
        pose = take.robot_pose
        self.given[shot] = Frame(
            read_frame(self.paths[take.frame]), take.camera_serial, pose and (pose[0], pose[1], pose[2])
        )
        return self.given[shot]
