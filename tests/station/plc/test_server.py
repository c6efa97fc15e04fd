"""The servers, over real sockets and pseudo-terminals."""

import os
import select
import socket
import struct
import threading
import time
import tty
from contextlib import ExitStack

import pytest
from pymodbus.framer import FramerRTU

from imaging.errors import InputError, StationError
from station.control.codes import StationFault
from station.demo.plc import pose_at
from station.plc.connections import RTU_GAP_S
from station.plc.settings import PlcSettings
from tests.station.cells import ModbusRefusalError, RawClient, wait_for
from tests.station.plc.bench import block, located, serving


def test_only_the_plc_block_can_be_written_and_spares_read_zero(tmp_path):
    with serving(tmp_path) as (_, port), RawClient(port) as plc:
        for address, count in [(124, 2), (100, 1), (31, 2), (50, 1), (140, 1)]:
            with pytest.raises(ModbusRefusalError, match="2"):
                plc.write(address, *[1] * count)
        for address, count in [(99, 2), (139, 2), (0, 101)]:
            with pytest.raises(ModbusRefusalError, match="2"):
                plc.read(address, count)
        plc.write(4, *[9] * 28)
        assert [address for address, value in plc.read(0, 32).items() if not value] == [0, 1, 2, 3, 5, 6, 7, 31]
        assert not any(block(plc.read()))


def test_every_holding_register_function_works_and_no_other(tmp_path):
    with serving(tmp_path) as (_, port), RawClient(port) as plc:
        for write_one in (struct.pack(">BHH", 6, 5, 77), struct.pack(">BHH", 6, 1, 4), struct.pack(">BHH", 6, 0, 1)):
            assert plc.ask(write_one) == write_one
        assert plc.read()[101] == 3
        write_and_read = struct.pack(">BHHHHB2H", 23, 120, 2, 0, 2, 4, 2, 99)
        assert plc.ask(write_and_read) == struct.pack(">BB2H", 23, 4, 2, 4)
        for other in (struct.pack(">BHH", 5, 0, 0xFF00), struct.pack(">BHH", 4, 100, 1)):
            with pytest.raises(ModbusRefusalError, match="1"):
                plc.ask(other)
        with pytest.raises(ModbusRefusalError, match="11"):
            plc.ask(struct.pack(">BHH", 6, 0, 3), unit=2)
        assert plc.read()[104] == 2


def test_a_request_may_come_a_byte_at_a_time_as_urscript_sends_it(tmp_path):
    with serving(tmp_path) as (_, port), RawClient(port) as robot:
        robot.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in (0, 1, 0, 0, 0, 6, 1, 3, 0, 101, 0, 1):
            robot.socket.sendall(bytes([byte]))
            time.sleep(0.002)
        assert robot.socket.recv(99) == bytes([0, 1, 0, 0, 0, 5, 1, 3, 2, 0, 1])


def test_a_read_is_never_torn(tmp_path):
    with serving(tmp_path) as (bench, port), RawClient(port) as plc:

        def work():
            for _ in range(100):
                task = wait_for(bench.take)
                bench.machine.finish(task, located(*[task.request.request_id] * 3))

        worker = threading.Thread(target=work)
        worker.start()
        for request_id in range(1, 101):
            plc.write(0, request_id, 1)
            while (registers := plc.read())[101] == 2:
                assert not any(block(registers))
            assert (registers[120], *pose_at(registers)) == (request_id,) * 4
        worker.join()


def test_a_busy_port_gives_one_clear_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(StationError, match=rf"127.0.0.1:{port}: .* Another program"), serving(tmp_path, port=port):
            pass


def test_only_allowed_addresses_get_in(tmp_path):
    with serving(tmp_path, allow=["127.0.0.1", "127.0.1.0/24"]) as (bench, port):
        with pytest.raises(ConnectionError), RawClient(port, source="127.0.0.2") as stranger:
            stranger.write(0, 1, 1)
        with RawClient(port, source="127.0.1.9") as plc:
            assert (plc.read()[104], bench.take()) == (0, None)


@pytest.mark.parametrize(
    ("table", "advice"),
    [({"host": "192.168.0.2"}, "allow ="), ({"port": 502, "rtu": {"port": "COM3"}}, "port is for Modbus TCP")],
)
def test_an_open_or_muddled_way_in_is_refused(table, advice):
    with pytest.raises(InputError, match=advice):
        PlcSettings.parse(table, "station.toml")


class SerialPlc:
    """The far end of a pseudo-terminal, which `link` points to as a USB adapter's name would."""

    def __init__(self, link):
        self.end, self._near = os.openpty()
        tty.setraw(self._near)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._near))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.end)
        os.close(self._near)

    def ask(self, *fields, seconds=30):
        frame = struct.pack(">BBHH", *fields)
        os.write(self.end, frame + FramerRTU.compute_CRC(frame).to_bytes(2))
        return os.read(self.end, 300)[:-2] if select.select([self.end], [], [], seconds)[0] else None


def test_rtu_obeys_its_own_unit_alone_and_gets_over_half_a_frame(tmp_path):
    link = tmp_path / "tty"
    with SerialPlc(link) as plc, serving(tmp_path, rtu={"port": str(link)}, unit=7) as (bench, _):
        assert plc.ask(7, 6, 1, 1) == struct.pack(">BBHH", 7, 6, 1, 1)
        assert plc.ask(8, 6, 0, 1, seconds=0.1) is plc.ask(0, 6, 0, 2, seconds=0.1) is bench.take() is None
        os.write(plc.end, bytes([7, 16, 0, 0, 0, 100, 200]))
        time.sleep(2 * RTU_GAP_S)
        wait_for(lambda: plc.ask(7, 6, 0, 3, seconds=2))
        bench.machine.finish(bench.take(), located())
        assert plc.ask(7, 3, 120, 2) == bytes([7, 3, 4, 0, 3, 0, 1])


def test_an_unplugged_rtu_adapter_raises_an_alarm_and_is_taken_up_again(tmp_path):
    link = tmp_path / "tty"
    with pytest.raises(StationError, match="no such port"), serving(tmp_path, rtu={"port": str(link)}):
        pass
    with ExitStack() as stack:
        with SerialPlc(link):
            bench, _ = stack.enter_context(serving(tmp_path, rtu={"port": str(link)}))
            link.unlink()
        wait_for(lambda: bench.machine.status.alarm)
        with SerialPlc(link) as plc:
            assert wait_for(lambda: plc.ask(1, 3, 105, 1, seconds=1)) == bytes([1, 3, 2, 0, StationFault.PLC_LINE_LOST])
