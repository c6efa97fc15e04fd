"""The `[robot]` table of `station.toml`: where a robot keeps a pose, and in what form."""

import math
import struct
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from imaging.settings import Settings

WordOrder = Literal["high_first", "low_first"]
NumberType = Literal["int16", "int32", "float32"]
RobotPose = tuple[float, float, float]  # x_mm, y_mm, rz_deg
Address = Annotated[int, Field(ge=0, le=65530)]

_FORMATS = {"int16": "h", "int32": "i", "float32": "f"}
PROFILES: dict[str, dict[str, Any]] = {
    # Registers 128-255 are for general use. URScript reads them unsigned, so its program joins the halves.
    "universal_robots": {"valid_register": 128, "pose_register": 130, "number_type": "int32"},
    # Analogue inputs: uint16 from 100, float32 from 132.
    "jaka": {"valid_register": 100, "pose_register": 132, "number_type": "float32"},
    "custom": {},
}


def to_registers(values: tuple[float, ...], number_type: NumberType, order: WordOrder) -> list[int]:
    """Raises OverflowError for a value that does not fit."""
    if not all(map(math.isfinite, values)):
        raise OverflowError
    numbers = values if number_type == "float32" else tuple(map(round, values))
    try:
        data = struct.pack(f">{len(values)}{_FORMATS[number_type]}", *numbers)
    except struct.error:
        raise OverflowError from None
    registers = list(struct.unpack(f">{len(data) // 2}H", data))
    return registers if number_type == "int16" else in_order(registers, order)


def in_order(pairs: list[int], order: WordOrder) -> list[int]:
    """Registers of 32-bit values, from high word first into that order, or back."""
    return pairs if order == "high_first" else [pairs[index ^ 1] for index in range(len(pairs))]


class RobotSettings(Settings):
    profile: Literal["universal_robots", "jaka", "custom"]
    """All but `"custom"` fill in the registers and their type."""
    host: Annotated[str, Field(min_length=1)]
    """The robot's address."""
    port: Annotated[int, Field(ge=1, le=65535)] = 502
    """Of its Modbus server."""
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    """Its Modbus unit id."""
    timeout_s: Annotated[float, Field(gt=0, le=30)] = 0.5
    """How long a reply may take."""
    valid_register: Address
    """It holds the request id while the pose is good. Only `"custom"` must give it."""
    pose_register: Address
    """The first of x, y and rz. Likewise."""
    number_type: NumberType
    """Of x, y and rz. Likewise."""
    word_order: WordOrder = "high_first"
    """Of 32-bit values."""
    counts_per_mm: Annotated[float, Field(gt=0)] | None = None
    """By default 1000 for `int32`, and 1 for `float32`. `int16` needs it."""
    counts_per_deg: Annotated[float, Field(gt=0)] | None = None
    """Likewise."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_profile(cls, table: Any) -> Any:
        return {**PROFILES.get(str(table.get("profile")), {}), **table} if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.valid_register - self.pose_register in range(len(self.encode((0, 0, 0)))):
            raise ValueError("valid_register lies inside the pose's registers. Move one.")
        if self.number_type == "int16" and not (self.counts_per_mm and self.counts_per_deg):
            raise ValueError("int16 trades reach against resolution, so give counts_per_mm and counts_per_deg.")
        return self

    def encode(self, pose: RobotPose) -> list[int]:
        usual = 1 if self.number_type == "float32" else 1000
        per_mm, per_deg = self.counts_per_mm or usual, self.counts_per_deg or usual
        return to_registers((pose[0] * per_mm, pose[1] * per_mm, pose[2] * per_deg), self.number_type, self.word_order)
