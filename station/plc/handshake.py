"""What a PLC's reads and writes mean. It knows registers, but no sockets."""

from collections.abc import Sequence

from station.control.codes import State, StationFault
from station.control.machine import Machine
from station.control.messages import Request
from station.plc.ledger import Ledger, RequestIds
from station.plc.monitor import Exchanges, Snapshot, name_registers
from station.plc.registers import PLC_BLOCK, SPARE, STATION_BLOCK, Reg, read_pose, read_serial, station_block
from station.plc.settings import PlcSettings


class Handshake:
    """For use by one thread, but for `snapshot`."""

    def __init__(self, machine: Machine, ledger: Ledger, settings: PlcSettings) -> None:
        self.machine, self._ledger, self._settings = machine, ledger, settings
        self._block = [0] * len(PLC_BLOCK)
        self._plc_alive_s: float | None = None  # watched from the first write, as the PLC may boot later than we do
        self._exchanges = Exchanges(machine)

    def read(self, address: int, count: int) -> list[int] | None:
        """None if the registers do not all lie in one block."""
        if not readable(address, count):
            return None
        if address in PLC_BLOCK:
            return self._block[address : address + count]
        ids = self._ledger.ids
        block = station_block(self.machine.status, ids.accepted, ids.refused, self._settings.word_order)
        return block[address - STATION_BLOCK.start :][:count]

    def write(self, address: int, values: Sequence[int]) -> bool:
        """Whether a client may write there. All that the write causes has happened on return."""
        if not _inside(PLC_BLOCK, address, len(values)):
            return False
        before, block = list(self._block), self._block
        block[address : address + len(values)] = values
        for spare in SPARE:
            block[spare] = 0
        if self._plc_alive_s is None or block[Reg.PLC_HEARTBEAT] != before[Reg.PLC_HEARTBEAT]:
            self._plc_alive_s = self.machine.clock.now_s()
        if block[Reg.ACKNOWLEDGE] != before[Reg.ACKNOWLEDGE]:
            self.machine.acknowledge(block[Reg.ACKNOWLEDGE])
            self._exchanges.acknowledged(block[Reg.ACKNOWLEDGE])
        if block[Reg.REQUEST_ID] not in (0, self._ledger.ids.seen):
            self._request(block[Reg.REQUEST_ID])
        return True

    def snapshot(self) -> Snapshot:
        """What a PLC would read now, and what it has lately asked. Nothing changes."""
        station = self.read(STATION_BLOCK.start, len(STATION_BLOCK)) or []
        words = dict(enumerate(self._block.copy())) | dict(enumerate(station, STATION_BLOCK.start))
        return Snapshot(name_registers(words, self._settings.word_order), self._exchanges.recent())

    def watch_plc(self) -> None:
        timeout_s, alive_s = self._settings.heartbeat_timeout_s, self._plc_alive_s
        silent = timeout_s and alive_s is not None and self.machine.clock.now_s() - alive_s > timeout_s
        if silent and self.machine.status.state is not State.STARTING:
            message = f"The PLC's heartbeat (register 4) stood still for {timeout_s:g} s. Check the PLC and its cable."
            self.machine.fault(StationFault.PLC_SILENT, message)

    def _request(self, request_id: int) -> None:
        block, ids = self._block, self._ledger.ids
        pose = read_pose(block[Reg.ROBOT_POSE :], self._settings.word_order) if block[Reg.ROBOT_POSE_GIVEN] else None
        request = Request(
            block[Reg.COMMAND], request_id, block[Reg.RECIPE], read_serial(block), pose, self._ledger.await_stored
        )
        # Ids come round again, so what an earlier use of this one left behind must not pass for its answer.
        accepted, refused = (0 if old == request_id else old for old in (ids.accepted, ids.refused))
        with self.machine.changed:  # the worker must not start before the id is noted
            self._exchanges.note("requested", request)
            if self.machine.submit(request):
                accepted = request_id
            else:
                refused = request_id
                self._exchanges.note("refused", request)
                self.machine.acknowledge(request_id)
            self._ledger.note(RequestIds(seen=request_id, accepted=accepted, refused=refused))


def readable(address: int, count: int) -> bool:
    return _inside(PLC_BLOCK, address, count) or _inside(STATION_BLOCK, address, count)


def _inside(block: range, address: int, count: int) -> bool:
    return address in block and address + count - 1 in block
