"""Kill the demo at random moments, and check that nothing a PLC has read is lost.

Run with `python -m benchmarks.kills [KILLS]`, on Linux.
"""

import logging
import math
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.timing import STATION
from imaging.errors import StationError
from station.demo.plc import Registers, SimPlc, pose_at
from station.pipeline.result import Verdict
from station.plc.registers import Reg
from station.records.query import Filter
from station.records.reader import Records
from station.records.record import Images
from station.records.replay import StoredCycle, replay_records
from station.records.tiff import read_pages


class WatchfulPlc(SimPlc):
    """Notes an answer when it is read, as the kill may come before it is acknowledged."""

    def __init__(self, port: int, life: int, seen: dict[str, Registers]) -> None:
        super().__init__(port, timeout_s=0.5)  # pymodbus waits it out when the server dies
        self._life, self._seen, self._serial, self._last_id = life, seen, "", 0

    def read(self) -> Registers:
        registers = super().read()
        if registers[Reg.RESULT_ID] not in (0, self._last_id):
            self._seen[self._serial], self._last_id = registers, registers[Reg.RESULT_ID]
        return registers

    def run_until_cut_off(self) -> None:
        with suppress(StationError, ConnectionError):
            while True:
                self._serial = f"L{self._life}-{len(self._seen)}"
                self.request(serial=self._serial)


def live(data: Path, life: int, kill_after_s: float, seen: dict[str, Registers], *, from_ready: bool) -> None:
    words = ["demo", "--external-plc", "--modbus-port", "0", "--data", str(data)]
    with subprocess.Popen([STATION, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as demo:
        assert demo.stderr
        killer, said = threading.Timer(kill_after_s, demo.kill), ""
        try:
            if not from_ready:
                killer.start()
            for line in demo.stderr:
                said += line
                if port := re.search(r"127\.0\.0\.1:(\d+).*state ready", line):
                    if from_ready:
                        killer.start()
                    with WatchfulPlc(int(port[1]), life, seen) as plc:
                        plc.run_until_cut_off()
            assert demo.wait() == -9, f"The station ended by itself:\n{said}"
        finally:
            killer.cancel()
            demo.kill()


def audit(data: Path, seen: dict[str, Registers]) -> Counter[str]:
    """Raises unless every answer has its record, and every file that a record names is whole."""
    with Records(data) as records:
        assert records.database.value("PRAGMA integrity_check") == "ok"
        for serial, registers in seen.items():
            (record,) = records.page(Filter(serial=serial))
            assert record.request_id == registers[Reg.RESULT_ID]
            assert record.result["verdict"] == Verdict(registers[Reg.VERDICT]).word != "error"
            if registers[Reg.POSE_SOURCE]:
                assert math.dist(pose_at(registers)[:2], (record.result["x_mm"], record.result["y_mm"])) < 0.001
        cycles = [StoredCycle.in_folder(record, records.folder) for record in records.each()]
        kept = [cycle for cycle in cycles if cycle.record.images is Images.KEPT]
        crops = {records.folder.crops(cycle.record.id) for cycle in cycles if cycle.record.has_crops}
        assert all(map(read_pages, crops)) and all(row["identical"] for row in replay_records(kept, len(kept)))
        named = crops | {frame for cycle in kept for frame in cycle.frames}
        assert named == {path for path in records.folder.images.rglob("*") if path.is_file()}
        return Counter(cycle.record.images.value for cycle in cycles)


def kill_often(data: Path, kills: int, longest_s: float = 1.5) -> tuple[int, Counter[str]]:
    """One kill in five falls in the start-up. Returns the number of answers read, and what became of the images."""
    rng, seen = random.Random(1), dict[str, Registers]()
    for life in range(kills):
        starting = life % 5 == 0
        live(data, life, rng.uniform(0.3, 4 if starting else longest_s), seen, from_ready=not starting)
    last = [STATION, "demo", "--cycles", "1", "--modbus-port", "0", "--data", data]
    subprocess.run(last, check=True, capture_output=True)
    return len(seen), audit(data, seen)


if __name__ == "__main__":
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it dumps its frames at each kill
    with tempfile.TemporaryDirectory() as folder:
        count = int(sys.argv[1]) if sys.argv[1:] else 50
        answers, images = kill_often(Path(folder), count)
        print(f"{count} kills: all {answers} answers that the PLC read are on record. Images: {dict(images)}")
