"""A simulated PLC, which talks to the station over a real socket."""

import time
from collections.abc import Callable
from typing import Self

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu

from drivers.robot.profiles import RobotPose
from imaging.clock import Deadline
from imaging.errors import StationError
from station.control.codes import Command
from station.control.machine import COMMAND_DEADLINE_S
from station.plc.registers import STATION_BLOCK, Reg, pose_registers, read_pose, serial_registers

POLL_S = 0.002

Registers = dict[int, int]


class RefusedError(StationError):
    """The station was busy."""


def pose_at(registers: Registers, first: int = Reg.POSE_INT) -> RobotPose:
    return read_pose([registers[first + index] for index in range(6)], "high_first")


def next_id(registers: Registers) -> int:
    """One that the station cannot take for the last."""
    request_id = registers[Reg.ACCEPTED] % 65535 + 1
    return request_id % 65535 + 1 if request_id == registers[Reg.REFUSED] else request_id


def request_block(
    request_id: int, command: int, recipe_id: int = 0, serial: str = "", robot_pose: RobotPose | None = None
) -> list[int]:
    pose = [*pose_registers(robot_pose, "high_first"), 1] if robot_pose else [0] * 7
    return [request_id, command, recipe_id, 0, 0, 0, 0, 0, *serial_registers(serial), *pose]


class SimPlc:
    def __init__(self, port: int, timeout_s: float = 30.0) -> None:
        self._client = ModbusTcpClient("127.0.0.1", port=port, timeout=timeout_s, retries=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def read(self) -> Registers:
        reply = _ask(lambda: self._client.read_holding_registers(STATION_BLOCK.start, count=len(STATION_BLOCK)))
        return dict(zip(STATION_BLOCK, reply.registers, strict=True))

    def write(self, address: int, values: list[int]) -> None:
        _ask(lambda: self._client.write_registers(address, values))

    def request(
        self, command: int = Command.RUN, recipe_id: int = 0, serial: str = "", robot_pose: RobotPose | None = None
    ) -> Registers:
        """Send one request, wait for its answer, and acknowledge it."""
        request_id = next_id(self.read())
        self.write(Reg.REQUEST_ID, request_block(request_id, command, recipe_id, serial, robot_pose))
        patience = Deadline.after(2 * COMMAND_DEADLINE_S)
        while (registers := self.read())[Reg.RESULT_ID] != request_id:
            if registers[Reg.ACCEPTED] != request_id or patience.expired:
                kind = RefusedError if registers[Reg.REFUSED] == request_id else StationError
                raise kind(f"The station did not answer request {request_id}. Is another PLC using it?")
            time.sleep(POLL_S)
        self.write(Reg.ACKNOWLEDGE, [request_id])
        return registers


def _ask(call: Callable[[], ModbusPdu]) -> ModbusPdu:
    try:
        reply = call()
    except (ModbusException, OSError) as error:
        raise StationError(f"The simulated PLC lost the station: {error}") from error
    if reply.isError():
        raise StationError(f"The station refused the simulated PLC: {reply}")
    return reply
