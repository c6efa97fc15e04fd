"""Who may talk to the station, and how much, as extensions of pymodbus's servers."""

import asyncio
import struct
from typing import Any, cast

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import SimDevice

from station.plc.handshake import readable
from station.plc.settings import PlcSettings, RtuSettings

READ, WRITE_ONE, WRITE_AND_READ = 3, 6, 23
WRITES = (WRITE_ONE, 16, 22, WRITE_AND_READ)
HEADER = struct.Struct(">2xHH")  # after the transaction's number: the protocol, and how many bytes follow
MAX_FRAME_BYTES = 260
MAX_FRAME_S = 5.0  # from a frame's first byte to its last
MAX_IN_FLIGHT = 32  # requests sent without waiting; the Modbus guide allows a client 16
MAX_REQUESTS_HZ = 1000
MAX_UNREAD_BYTES = 16_384  # of replies, beyond what the system holds
RTU_GAP_S = 0.1  # far more than Modbus's 3.5 characters, because USB adapters deliver a frame in pieces


class _Handler(ServerRequestHandler):
    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        if pdu.isError():  # pymodbus's own verdict on a request that it could not decode
            self.server_send(pdu, addr)
        elif pdu.function_code not in (READ, *WRITES):  # it would invent answers to diagnostics and file records
            self.server_send(pdu.respondExp(ExcCodes.ILLEGAL_FUNCTION), addr)
        elif pdu.function_code == WRITE_AND_READ and not readable(pdu.address, pdu.count):  # it would write first
            self.server_send(pdu.respondExp(ExcCodes.ILLEGAL_ADDRESS), addr)
        else:
            await super().handle_request(pdu, addr)


class TcpServer(ModbusTcpServer):
    def __init__(self, device: SimDevice, settings: PlcSettings) -> None:
        super().__init__(device, address=(str(settings.host), settings.port))
        self.settings = settings
        self.last_writer: _TcpClient | None = None

    def callback_new_connection(self) -> ServerRequestHandler:
        return _TcpClient(self, None, None, None)

    def make_room(self) -> None:
        """A PLC that lost power leaves its connection open, so a newcomer always gets in.

        It takes the place of whoever was served longest ago, or never. The last to write is most likely the PLC, and
        stays however quiet it is.
        """
        clients = cast(list[_TcpClient], list(self.active_connections.values()))
        if len(clients) >= self.settings.max_clients:
            min(clients, key=lambda client: (client is self.last_writer, client.served_s)).drop()


class _TcpClient(_Handler):
    """It cuts the frames itself: after a bad header pymodbus reads on, and may take what follows for a request."""

    server: TcpServer
    served_s = 0.0
    _partial, _begun_s = b"", 0.0
    _paid_s = 0.0  # when its requests so far would have ended, at the highest rate

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket, peer = cast(asyncio.Transport, transport), transport.get_extra_info("peername")
        if peer and self.server.settings.allows(peer[0]):
            self.server.make_room()
            super().connection_made(transport)
        else:
            self._socket.abort()

    def data_received(self, data: bytes) -> None:
        now_s = self.loop.time()
        overdue = self._partial and now_s - self._begun_s > MAX_FRAME_S
        cut = _cut_frames(self._partial + data)
        if cut is None or overdue or self._socket.get_write_buffer_size() > MAX_UNREAD_BYTES:
            self.drop()
            return
        if cut[0] or not self._partial:
            self._begun_s = now_s
        frames, self._partial = cut
        for frame in frames:
            super().data_received(frame)
        self._pace(now_s, len(frames) or 1 / 8)  # a robot may send each byte by itself

    def server_send(self, pdu: ModbusPdu | None, addr: tuple[Any, ...] | None) -> None:
        if pdu and not pdu.isError():
            self.served_s = self.loop.time()
            if pdu.function_code in WRITES:
                self.server.last_writer = self
        super().server_send(pdu, addr)

    def drop(self) -> None:
        self._socket.abort()
        self.close()

    def _pace(self, now_s: float, requests: float) -> None:
        """A client that is too fast waits, and loses nothing: it may be a PLC that polls without a pause."""
        self._paid_s = max(self._paid_s, now_s - MAX_IN_FLIGHT / MAX_REQUESTS_HZ) + requests / MAX_REQUESTS_HZ
        if self._paid_s > now_s:
            self._socket.pause_reading()
            self.loop.call_at(self._paid_s, self._socket.resume_reading)


def _cut_frames(data: bytes) -> tuple[list[bytes], bytes] | None:
    """The whole frames and the rest. None if it is not Modbus, or is too many requests at once."""
    frames: list[bytes] = []
    while len(data) >= HEADER.size:
        protocol, length = HEADER.unpack_from(data)
        size = HEADER.size + length
        if protocol or length < 2 or size > MAX_FRAME_BYTES or len(frames) == MAX_IN_FLIGHT:
            return None
        if len(data) < size:
            break
        frames.append(data[:size])
        data = data[size:]
    return frames, data


class RtuServer(ModbusSerialServer):
    def __init__(self, device: SimDevice, rtu: RtuSettings) -> None:
        super().__init__(device, port=rtu.port, baudrate=rtu.baud, parity=rtu.parity, stopbits=rtu.stop_bits)
        self.unit = device.id

    def callback_new_connection(self) -> ServerRequestHandler:
        return _RtuLine(self, None, None, None)


class _RtuLine(_Handler):
    server: RtuServer
    _heard_s = 0.0

    def data_received(self, data: bytes) -> None:
        if self.loop.time() - self._heard_s > RTU_GAP_S:
            self.recv_buffer = b""  # half a frame would swallow the start of the next
        self._heard_s = self.loop.time()
        super().data_received(data)

    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        if self._is_ours(pdu):
            await super().handle_request(pdu, addr)

    def server_send(self, pdu: ModbusPdu | None, addr: tuple[Any, ...] | None) -> None:
        if pdu and self._is_ours(pdu):
            super().server_send(pdu, addr)

    def _is_ours(self, pdu: ModbusPdu) -> bool:
        """What is meant for another unit, or for all, must be neither obeyed nor answered."""
        return pdu.dev_id == self.server.unit
