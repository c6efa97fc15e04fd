"""A stored cycle, as readers get it."""

import hashlib
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from station.records.times import to_text

Json = dict[str, Any]


class Images(StrEnum):
    """What became of a cycle's frames. Crops outlast frames, and `Record.has_crops` tells of them."""

    NONE = "none"  # it took no frame
    PENDING = "pending"
    KEPT = "kept"
    CROPS = "crops"  # an ordinary pass, no longer among the newest
    EXPIRED = "expired"
    SHED_SLOW_DISK = "shed_slow_disk"
    SHED_FULL_DISK = "shed_full_disk"
    SHED_WRITE_FAILED = "shed_write_failed"
    LOST = "lost"  # the station was killed before it had written them
    NOT_BACKED_UP = "not_backed_up"


@dataclass(frozen=True)
class Take:
    """One frame that the pipeline asked for. `frame` numbers the file, and is None if the source gave nothing."""

    view: str
    ev: float
    frame: int | None = None
    camera_serial: str | None = None
    robot_pose: tuple[float, float, float] | None = None
    fault: str | None = None


@dataclass(frozen=True)
class Setup:
    """All but the frames that decided a result."""

    recipe_digest: str
    calibration: str | None  # the file's JSON
    models: dict[str, dict[str, str]]  # by kind: sha256 and provider
    software: dict[str, str]
    simulated: bool

    def to_json(self) -> Json:
        digest = self.calibration and hashlib.sha256(self.calibration.encode()).hexdigest()
        return {**asdict(self), "calibration": digest}


@dataclass(frozen=True)
class Record:
    id: int
    time_us: int
    serial: str
    request_id: int | None
    recipe_id: int
    revision: int
    cycle_ms: float
    result: Json  # as the station answered: `Result.to_json`, whatever keys that has
    overridden: Json | None  # what the pipeline decided, if a halt or a fault was answered in its place
    takes: tuple[Take, ...]
    setup: Setup | None  # None if the cycle was refused before it began
    images: Images
    has_crops: bool
    pinned: bool

    @property
    def decided(self) -> Json:
        return self.overridden or self.result

    @property
    def frame_count(self) -> int:
        return sum(take.frame is not None for take in self.takes)

    def heading(self) -> Json:
        return {
            "source": f"record {self.id}",
            "record": self.id,
            "time": to_text(self.time_us),
            "serial": self.serial,
            "request_id": self.request_id,
            "recipe_id": self.recipe_id,
            "revision": self.revision,
        }

    def to_json(self) -> Json:
        return {
            **self.heading(),
            **self.result,
            "cycle_ms": self.cycle_ms,
            "overridden": self.overridden,
            "takes": [vars(take) for take in self.takes],
            "images": self.images.value,
            "crops": self.has_crops,
            "pinned": self.pinned,
        }
