"""The handshake and the state machine alone: the test plays the worker, and owns the clock."""

from contextlib import contextmanager

from imaging.clock import ManualClock
from imaging.geometry import Pose
from station.control.machine import Machine
from station.control.messages import ActiveRecipe
from station.pipeline.result import PoseSource, Result, Verdict
from station.pipeline.target import ErrorBudget, RobotTarget
from station.plc.handshake import Handshake
from station.plc.ledger import Ledger
from station.plc.server import ModbusServer
from station.plc.settings import PlcSettings

DEADLINE_S = 5.0


def located(x_mm=123.456, y_mm=-123.456, rz_deg=-90.5, verdict=Verdict.PASS):
    target = RobotTarget(x_mm, y_mm, rz_deg, ErrorBudget(0, 0, 0, 0, None))
    return Result(verdict, pose_source=PoseSource.ROBUST, pick=Pose(1, 2), target=target, score=0.9876)


class Bench:
    def __init__(self, folder, started=True, **settings):
        self.clock, self.settings = ManualClock(), PlcSettings(**settings)
        self.machine = Machine(self.settings.pose_ttl_s, clock=self.clock)
        self.ledger = Ledger(folder / "requests.toml")
        self.handshake = Handshake(self.machine, self.ledger, self.settings)
        if started:
            self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ledger.close()

    def start(self):
        self.machine.started(ActiveRecipe(1, 1, DEADLINE_S))

    def write(self, address, *values):
        assert self.handshake.write(address, values)

    def read(self):
        return dict(enumerate(self.handshake.read(100, 40), 100))

    def take(self):
        self.machine.unsafe = False  # as the minder does, once the devices are stopped
        return self.machine.take()

    def run(self, request_id, result=None, command=1):
        self.write(0, request_id, command)
        self.machine.finish(self.take(), result or located())
        return self.read()


@contextmanager
def serving(folder, **settings):
    settings = settings if "rtu" in settings else {"port": 0, **settings}
    with Bench(folder, **settings) as bench, ModbusServer(bench.handshake, bench.settings) as server:
        yield bench, server.port


def block(registers):
    return [registers[address] for address in range(120, 140)]


def pose_words(registers):
    return [registers[address] for address in (*range(123, 130), *range(134, 140))]
