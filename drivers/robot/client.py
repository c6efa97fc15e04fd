"""The station as a Modbus client: lower the valid flag, write the pose, and raise the flag exactly once."""

from collections.abc import Callable
from contextlib import suppress

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ConnectionException, ModbusException
from pymodbus.pdu import ModbusPdu

from drivers.protocols import DeviceError, Fault, out_of_time
from drivers.robot.profiles import RobotPose, RobotSettings
from imaging.clock import Deadline
from imaging.errors import StationError


class ModbusRobot:
    """The valid register holds the request id while a pose is on offer, and 0 otherwise."""

    def __init__(self, settings: RobotSettings) -> None:
        self._settings = settings
        self._place = f"{settings.host}:{settings.port}"
        self._client: ModbusTcpClient | None = None
        self._reached = False

    def open(self, deadline: Deadline) -> None:
        self.withdraw(deadline)  # a station that lost power may have left a pose there

    def close(self) -> None:
        if self._reached:
            with suppress(StationError):
                self.withdraw(Deadline.after(2 * self._settings.timeout_s))
        self._disconnect()

    def withdraw(self, deadline: Deadline) -> None:
        self._write_harmless(self._settings.valid_register, [0], deadline)

    def send(
        self, request_id: int, pose: RobotPose, deadline: Deadline, confirm: Callable[[], None] = lambda: None
    ) -> None:
        """`confirm` is the last chance to call the pose off, by raising, before the flag goes up."""
        settings = self._settings
        self.withdraw(deadline)
        try:
            registers = settings.encode(pose)
        except OverflowError:
            shown = "x {:.3f} mm, y {:.3f} mm, rz {:.3f}°".format(*pose)
            problem = f"cannot be sent {shown}: it does not fit {settings.number_type}. Use a wider number_type."
            raise self._error(Fault.REFUSED, problem) from None
        self._write_harmless(settings.pose_register, registers, deadline)
        confirm()
        try:
            self._write(settings.valid_register, [request_id], deadline)
        except DeviceError as error:
            if error.fault is Fault.REFUSED:
                raise
            # The robot may have taken the pose and lowered the flag already. Raising it again would pick twice.
            flag = self._ask(
                lambda c: c.read_holding_registers(settings.valid_register, device_id=settings.unit), deadline
            )
            if list(flag.registers) != [request_id]:
                problem = f"did not confirm pose {request_id}. It was not sent again; see whether the part was picked."
                raise self._error(error.fault, problem) from error

    def _write_harmless(self, address: int, values: list[int], deadline: Deadline) -> None:
        """A write that may arrive twice. The second try covers a connection that the robot closed while idle."""
        try:
            self._write(address, values, deadline)
        except DeviceError:
            self._write(address, values, deadline)

    def _write(self, address: int, values: list[int], deadline: Deadline) -> None:
        self._ask(lambda client: client.write_registers(address, values, device_id=self._settings.unit), deadline)

    def _ask(self, request: Callable[[ModbusTcpClient], ModbusPdu], deadline: Deadline) -> ModbusPdu:
        settings = self._settings
        if deadline.expired:
            raise out_of_time("robot", self._place)
        self._client = self._client or ModbusTcpClient(
            settings.host, port=settings.port, timeout=settings.timeout_s, retries=0, reconnect_delay=0
        )
        try:
            reply = request(self._client)
        except (ModbusException, OSError) as error:
            self._disconnect()  # so that a late reply is not taken for the next
            if isinstance(error, ConnectionException | OSError):
                raise self._error(Fault.UNPLUGGED, "cannot be reached. Check its address and Modbus server.") from error
            raise self._error(Fault.SILENT, "did not answer. Check its cable and its unit number.") from error
        self._reached = True
        if reply.isError():
            raise self._error(Fault.REFUSED, f"refused a request ({reply}). Check the profile's registers.")
        return reply

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _error(self, fault: Fault, problem: str) -> DeviceError:
        return DeviceError("robot", self._place, fault, problem)
