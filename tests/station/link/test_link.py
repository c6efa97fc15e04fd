"""The link over real pipes, around a real state machine."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.protocols import DeviceError, Fault
from imaging.errors import StationError
from imaging.geometry import Box
from station.control.codes import Command, State
from station.control.machine import Machine
from station.control.messages import ActiveRecipe, Request, done
from station.link import operating
from station.link.calls import BusyError, Cell, call
from station.link.client import SILENCE_S, LinkClient
from station.link.glimpse import Cutout
from station.link.pipe import Pipe
from station.link.roles import Role
from station.link.server import MAX_RUNNING, LinkServer
from tests.station.cells import wait_for

released = threading.Event()


@call(Role.VIEWER)
def mirror(cell, image):
    return image[::-1]


@call(Role.VIEWER)
def fail(cell):
    raise DeviceError("light", "dome", Fault.SILENT, "did not answer.")


@call(Role.VIEWER)
def hang(cell):
    released.wait()


@call(Role.VIEWER)
def unpicklable(cell):
    return threading.Lock()


@pytest.fixture
def cell():
    machine = Machine()
    machine.started(ActiveRecipe(1, 1, 600))
    commands = SimpleNamespace(library=SimpleNamespace(calibration=None))
    return Cell(machine, None, commands, None, None, SimpleNamespace(alarm_time_us=0))


@pytest.fixture
def far_end(cell):
    (here_in, there_out), (there_in, here_out) = os.pipe(), os.pipe()
    here, there = (
        Pipe(os.fdopen(a, "rb"), os.fdopen(b, "wb")) for a, b in ((here_in, here_out), (there_in, there_out))
    )
    there.serving = threading.Thread(target=LinkServer(cell, here).serve, daemon=True)
    there.serving.start()
    yield there
    there._outgoing.close()
    there.serving.join(60)
    here.close()
    there.close()


def test_calls_bring_frames_and_faults_and_none_can_crowd_out_a_halt(cell, far_end):
    client = LinkClient()

    def listen():
        with suppress(EOFError):
            while True:
                client.hear(far_end.receive())

    async def use():
        client.open(far_end)
        threading.Thread(target=listen, daemon=True).start()
        wait_for(lambda: client.connected)
        image = np.random.default_rng(1).integers(0, 4096, (600, 800), np.uint16)
        assert np.array_equal(await client.call(mirror, image), image[::-1])
        with pytest.raises(DeviceError, match='Light "dome" did not answer'):
            await client.call(fail)
        with pytest.raises(StationError, match="not one of the controller's calls"):
            await client.call(repr)
        with pytest.raises(StationError, match="cannot pickle"):
            await client.call(unpicklable)
        hung = [asyncio.create_task(client.call(hang)) for _ in range(MAX_RUNNING + 1)]
        with pytest.raises(BusyError):
            await hung.pop()
        assert (await client.call(operating.halt, "ann"))["verdict"] == "done"
        assert client.status["state"] == "halted"
        client._heard_s -= SILENCE_S  # as if this process had been kept from running
        assert await client.call(mirror, "ab") == "ba"
        released.set()
        await asyncio.gather(*hung)

    asyncio.run(use())
    assert cell.machine.status.state is State.HALTED


def test_garbage_ends_the_link_and_nothing_else(cell, far_end):
    far_end._outgoing.write((1).to_bytes(8, "little") + (4).to_bytes(8, "little") + b"junk")
    far_end._outgoing.flush()
    far_end.serving.join(60)
    assert not far_end.serving.is_alive() and cell.machine.submit(Request(Command.HALT))


def test_a_request_waits_for_a_gap_between_the_plcs(cell):
    machine = cell.machine
    machine.submit(Request(Command.RUN, 1))
    with pytest.raises(BusyError):
        cell.ask(Request(Command.SELECT), 0)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(cell.ask, Request(Command.SELECT), 60)
        machine.finish(machine.take(), done())
        machine.finish(wait_for(machine.take), done("mine"))
        assert asked.result().result.message == "mine"


def test_a_start_that_waits_does_not_undo_a_later_halt(cell):
    cell.machine.submit(Request(Command.RUN, 1))
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(cell.ask, Request(Command.START), 60)
        wait_for(lambda: cell._awaited)
        cell.machine.submit(Request(Command.HALT, 2))
        with pytest.raises(BusyError):
            asked.result()
    assert cell.machine.status.state is State.HALTED


@given(st.integers(1, 300), st.integers(1, 300), st.tuples(*[st.integers(-400, 400)] * 4), st.integers(1, 64))
def test_a_cutout_lies_in_its_frame_and_is_never_empty(width, height, box, most_px):
    cutout = Cutout.of(np.zeros((height, width), np.uint8), Box(*box), most_px)
    assert cutout.box.fits(width, height) and cutout.pixels.size
