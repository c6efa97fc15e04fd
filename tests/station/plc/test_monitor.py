"""The registers by name, and the log of the handshake."""

import pytest

from station.plc.monitor import KEPT_EXCHANGES
from station.plc.registers import serial_registers
from tests.station.plc.bench import Bench


@pytest.mark.parametrize("order", ["high_first", "low_first"])
def test_values_are_shown_as_the_plc_means_them(tmp_path, order):
    with Bench(tmp_path, word_order=order) as bench:
        bench.write(8, *serial_registers("<b>7"))
        before = bench.run(5)
        named = {register.name: register for register in bench.handshake.snapshot().registers}
        assert named["pose_int"].value == named["pose_float"].value == "123.456, -123.456, -90.500"
        assert (named["serial"].value, named["result_id"].value, named["result_id"].address) == ("<b>7", "5", 120)
        assert [named[name].words for name in ("command", "state", "verdict", "reason", "flags")] == [
            *(("run",), ("ready",), ("pass",), (), ("exposures_done",))
        ]
        assert bench.read() == before


def test_the_log_holds_each_step_once_and_is_bounded(tmp_path):
    with Bench(tmp_path) as bench:
        bench.run(1)
        for _ in range(3):  # a PLC that writes its block at every scan
            bench.write(0, 1, 1, 0, 1)
        bench.write(0, 2, 1)
        bench.write(0, 3, 99)
        assert [step[1:4] for step in reversed(bench.handshake.snapshot().exchanges)] == [
            ("requested", 1, ("run",)),
            ("answered", 1, ("pass",)),
            ("acknowledged", 1, ()),
            ("requested", 2, ("run",)),
            ("requested", 3, ("99",)),
            ("refused", 3, ("99",)),
        ]
        for request_id in range(4, KEPT_EXCHANGES):
            bench.write(0, request_id)
        assert len(bench.handshake.snapshot().exchanges) == KEPT_EXCHANGES
