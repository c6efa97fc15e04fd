"""The Modbus server, TCP or RTU, on a thread of its own."""

import asyncio
import errno
import logging
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self, cast

from pymodbus.constants import ExcCodes
from pymodbus.simulator import DataType, SimData, SimDevice

from drivers.ports import PORT_ERRORS, explain
from imaging.errors import StationError
from station.control.codes import StationFault
from station.plc.connections import WRITE_ONE, RtuServer, TcpServer
from station.plc.handshake import Handshake
from station.plc.registers import STATION_BLOCK
from station.plc.settings import PlcSettings

WATCH_S = 0.05
STUCK_S = 5.0
_OPEN_ERRORS: tuple[type[Exception], ...] = (*PORT_ERRORS, ValueError)  # pyserial raises that for a bad baud rate
_ADVICE = {
    errno.EADDRINUSE: "Another program, perhaps another station, has that port. Stop it, or choose another port.",
    errno.EACCES: "Ports under 1024 need privileges. Choose a higher one, or grant CAP_NET_BIND_SERVICE.",
    errno.EADDRNOTAVAIL: "Set plc.host to one of this computer's own addresses.",
}

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log every stray byte; faults get our own words


class ModbusServer:
    """Serves inside its context. `port` is the TCP port that it listens on."""

    def __init__(self, handshake: Handshake, settings: PlcSettings) -> None:
        self._handshake, self._settings = handshake, settings
        self._closing = threading.Event()
        self._listening: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="modbus", daemon=True)
        self._turned_s = time.monotonic()
        self.port = settings.port

    @property
    def place(self) -> str:
        settings = self._settings
        return f"Modbus RTU on {settings.rtu.port}" if settings.rtu else f"Modbus TCP on {settings.host}:{self.port}"

    @property
    def alive(self) -> bool:
        """Its loop has turned lately. It has not if a step of the machine never ends."""
        return self._thread.is_alive() and time.monotonic() - self._turned_s < STUCK_S

    def __enter__(self) -> Self:
        self._thread.start()
        self._listening.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    async def _serve(self) -> None:
        try:
            server = await self._listen()
        except Exception as error:
            self._listening.set_exception(error)
            return
        self._listening.set_result(None)
        while not self._closing.is_set():
            self._turned_s = time.monotonic()
            await asyncio.sleep(WATCH_S)
            self._handshake.watch_plc()
            if self._settings.rtu and not server.active_connections:
                message = f"The PLC's serial line {self._settings.rtu.port} is gone. Plug its adapter in again."
                self._handshake.machine.fault(StationFault.PLC_LINE_LOST, message)
                await server.shutdown()
                with suppress(StationError):
                    server = await self._listen()
        await server.shutdown()
        await asyncio.sleep(0)  # the transports close on the loop's next turn

    async def _listen(self) -> TcpServer | RtuServer:
        settings = self._settings
        registers = SimData(0, count=STATION_BLOCK.stop, values=0, datatype=DataType.REGISTERS)
        device = SimDevice(settings.unit, simdata=[registers], action=self._access)
        # pymodbus's own serve_forever() hides why it failed, and on Windows would share a busy port.
        server: TcpServer | RtuServer
        try:
            if settings.rtu:
                server = RtuServer(device, settings.rtu)
                server.transport, _ = await server.call_create()
            else:
                server = TcpServer(device, settings)
                listener = await server.loop.create_server(server.handle_new_connection, str(settings.host), self.port)
                server.transport, self.port = (
                    cast(asyncio.BaseTransport, listener),
                    listener.sockets[0].getsockname()[1],
                )
        except _OPEN_ERRORS as error:
            number = getattr(error, "errno", None)
            if not settings.rtu and number:
                why = f"{os.strerror(number)}. {_ADVICE.get(number, 'Check plc.host and plc.port.')}"
            else:
                why = explain(error)
            raise StationError(f"Cannot serve {self.place}: {why}") from None
        server.is_listener = True
        return server

    async def _access(
        self, function: int, _start: int, address: int, count: int, registers: list[int], values: list[Any] | None
    ) -> ExcCodes | None:
        """pymodbus calls this before each access to its `registers`, which serve only to carry a reply."""
        if values is not None:
            return None if self._handshake.write(address, values) else ExcCodes.ILLEGAL_ADDRESS
        if function != WRITE_ONE:  # whose reply echoes the value, even for a spare register
            if (current := self._handshake.read(address, count)) is None:
                return ExcCodes.ILLEGAL_ADDRESS
            registers[address : address + count] = current
        return None
