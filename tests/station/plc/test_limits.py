"""Malformed frames, floods and idle connections, beside a PLC that must not notice them."""

import random
import socket
import struct
import time
import tracemalloc
from contextlib import ExitStack, suppress

import pytest

from station.plc import connections
from tests.station.cells import ModbusRefusalError, RawClient, commissioned, running, wait_for
from tests.station.plc.bench import serving

READ = struct.pack(">BHH", 3, 100, 40)
RUN = struct.pack(">BHHB2H", 16, 0, 2, 4, 999, 1)


def framed(pdu, protocol=0, length=None):
    return struct.pack(">HHHB", 7, protocol, len(pdu) + 1 if length is None else length, 1) + pdu


def dropped(client):
    """Whether the station hangs up, after whatever replies it had sent."""
    with suppress(ConnectionError):
        while client.socket.recv(65536):
            pass
    return True


def malformed_request(rng):
    """It has a good header, so it must get an exception."""
    writes = [RUN, struct.pack(">BHH", 6, 0, 999), struct.pack(">B3H", 22, 0, 0, 999), b"\x17\0d\0\1" + RUN[1:]]
    pdu = rng.choice([*writes, READ])
    return rng.choice(
        [
            pdu[: rng.randrange(1, len(pdu))],
            pdu + rng.randbytes(rng.randrange(1, 200)),
            bytes([rng.choice([n for n in range(256) if n not in (3, 6, 16, 22, 23)])]) + pdu[1:],
            RUN[:3] + struct.pack(">H", rng.choice([0, 1, 3, 124, 65535])) + RUN[5:],
            struct.pack(">BHH", 3, rng.randrange(65536), rng.choice([0, 126, 65535])),
            struct.pack(">BHH", 23, rng.randrange(140, 65536), 1) + RUN[1:],
            struct.pack(">BHH", 8, rng.randrange(22), 0),  # diagnostics, among them "listen only"
        ]
    )


def broken_stream(rng):
    return rng.choice(
        [
            rng.randbytes(rng.randrange(1, 2000)),
            framed(RUN)[: rng.randrange(1, len(framed(RUN)))],
            framed(RUN, protocol=rng.randrange(1, 65536)) + framed(RUN),
            framed(RUN, length=rng.choice([0, 1, 255, 65535])) + framed(RUN),
            framed(READ) * 5000,
            b"GET / HTTP/1.1\r\n\r\n",
        ]
    )


def test_a_station_runs_cycles_among_malformed_frames_and_50_idle_connections(tmp_path, caplog):
    rng = random.Random(1)
    with running(commissioned(tmp_path)) as cell, ExitStack() as idle:
        port = cell.station.server.port
        for _ in range(50):
            idle.enter_context(RawClient(port))
        with RawClient(port) as plc:
            for request_id in range(1, 11):
                plc.write(0, request_id, 1)
                with RawClient(port) as noisy:
                    for _ in range(60):
                        with pytest.raises(ModbusRefusalError):
                            noisy.ask(malformed_request(rng))
                for _ in range(10):
                    with suppress(ConnectionError):
                        idle.enter_context(RawClient(port)).socket.sendall(broken_stream(rng))
                registers = plc.answer(request_id)
                assert [registers[address] for address in (101, 104, 107, 121)] == [1, request_id, 0, 1]
        assert cell.station.server.alive
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize("words", [b"", framed(READ), framed(READ)[:9], framed(b"\x63")])
def test_a_quiet_plc_keeps_its_place_and_a_late_one_gets_in(tmp_path, words):
    with serving(tmp_path) as (_, port), RawClient(port) as plc, ExitStack() as idle:
        plc.write(4, 1)
        clients = []
        for _ in range(50):
            clients.append(idle.enter_context(RawClient(port)))
            clients[-1].socket.sendall(words)
            if words == framed(READ):
                assert clients[-1].socket.recv(300)
        with RawClient(port) as late:
            assert late.read()[101] == plc.read()[101] == 1
        assert dropped(clients[0])


def test_junk_does_not_earn_a_place(tmp_path):
    with serving(tmp_path, max_clients=2) as (_, port), RawClient(port) as display, RawClient(port) as noisy:
        display.read()
        with pytest.raises(ModbusRefusalError):
            noisy.ask(b"\x63")
        with RawClient(port) as newcomer:
            assert newcomer.read()[101] == display.read()[101] == 1


@pytest.mark.parametrize("stream", [framed(RUN, protocol=1), framed(RUN, length=300), framed(RUN) * 33])
def test_what_is_past_a_limit_is_dropped_and_not_obeyed(tmp_path, stream):
    with serving(tmp_path) as (bench, port), RawClient(port) as client:
        client.socket.sendall(stream)
        assert dropped(client) and bench.take() is None


def test_an_old_half_frame_is_not_completed_by_the_next_request(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "MAX_FRAME_S", 0.05)
    with serving(tmp_path) as (bench, port), RawClient(port) as slow:
        slow.socket.sendall(framed(READ) + framed(RUN)[:-4])
        assert slow.socket.recv(300)
        time.sleep(0.1)
        slow.socket.sendall(framed(READ))
        assert dropped(slow) and bench.take() is None


def test_a_client_that_is_too_fast_is_slowed_and_loses_nothing(tmp_path):
    with serving(tmp_path) as (_, port), RawClient(port) as eager, eager.socket.makefile("rb") as replies:
        began_s = time.monotonic()
        for _ in range(10):
            eager.socket.sendall(framed(READ) * 32)
            assert replies.read(89 * 32).count(b"\0\7\0\0\0\x53\1\3") == 32
        assert time.monotonic() - began_s > 8 * 32 / connections.MAX_REQUESTS_HZ


def test_floods_take_bounded_memory(tmp_path):
    flood = framed(READ) * 100_000
    with serving(tmp_path) as (_, port), RawClient(port) as plc:
        plc.write(4, 1)
        tracemalloc.start()
        try:
            for _ in range(50):
                with RawClient(port) as noisy, suppress(ConnectionError):
                    noisy.socket.sendall(flood)
                    dropped(noisy)
            assert plc.read()[101] == 1 and tracemalloc.get_traced_memory()[1] < 4e6
        finally:
            tracemalloc.stop()


def test_a_client_that_never_reads_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IN_FLIGHT", 10**6)
    monkeypatch.setattr(connections, "MAX_REQUESTS_HZ", 10**6)
    with serving(tmp_path) as (_, port), socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)  # so that the system holds little
        deaf.connect(("127.0.0.1", port))
        with pytest.raises(ConnectionError):
            wait_for(lambda: deaf.sendall(framed(READ) * 30))
