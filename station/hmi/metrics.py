"""Prometheus metrics. The controller does the counting, so a restart of the HMI resets nothing."""

import itertools
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from station.control.codes import State
from station.link.client import Json
from station.link.glimpse import BUCKETS_S, Tallies

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


@dataclass
class _Snapshot:
    status: Json
    tallies: Tallies | None
    data: Path

    def collect(self) -> Iterator[Metric]:
        status, tallies = self.status, self.tallies
        yield GaugeMetricFamily("station_up", "Whether the controller answers.", tallies is not None)
        yield GaugeMetricFamily("station_disk_free_bytes", "Room for records.", shutil.disk_usage(self.data).free)
        if tallies is None:
            return
        states = GaugeMetricFamily("station_state", "1 for the present state.", labels=["state"])
        for state in State:
            states.add_metric([state.word], state.word == status["state"])
        yield states
        yield GaugeMetricFamily("station_alarm_code", "0 with no alarm.", (status["alarm"] or {}).get("code", 0))
        yield GaugeMetricFamily("station_recipe_id", "The active recipe.", status["recipe_id"])
        yield GaugeMetricFamily("station_recipe_revision", "Its revision.", status["revision"])
        yield GaugeMetricFamily("station_simulated", "Whether any device is simulated.", status["simulated"])
        labels = ["recipe_id", "verdict", "reason", "pose_source"]
        cycles = CounterMetricFamily("station_cycles", "Cycles answered.", labels=labels)
        for key, count in sorted(tallies.cycles.items()):
            cycles.add_metric([str(label) for label in key], count)
        yield cycles
        alarms = CounterMetricFamily("station_alarms", "Alarms raised.", labels=["reason"])
        for reason, count in sorted(tallies.alarms.items()):
            alarms.add_metric([reason], count)
        yield alarms
        counts = itertools.accumulate(tallies.buckets[bound] for bound in BUCKETS_S)
        buckets = [
            ("+Inf" if math.isinf(bound) else str(bound), count) for bound, count in zip(BUCKETS_S, counts, strict=True)
        ]
        yield HistogramMetricFamily("station_cycle_seconds", "From request to answer.", buckets, tallies.cycle_s)


def exposition(status: Json, tallies: Tallies | None, data: Path) -> bytes:
    return generate_latest(_Snapshot(status, tallies, data))
