"""What a run of the demo came to, against the truth."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Tally:
    pose_sources: Counter[str] = field(default_factory=Counter)
    worst_mm: float = 0.0
    outcomes: Counter[str] = field(default_factory=Counter)
    flawed: int = 0
    caught: int = 0
    caught_by_view: Counter[str] = field(default_factory=Counter)

    def add(self, row: dict[str, Any]) -> None:
        self.pose_sources[row["pose_source"] or "without a pose"] += 1
        self.worst_mm = max(self.worst_mm, row["error_mm"] or 0.0)
        if "outcome" in row:
            self.outcomes[row["outcome"]] += 1
        if (views := row.get("caught_in")) is not None:
            self.flawed += 1
            self.caught += bool(views)
            self.caught_by_view.update({view["name"]: int(view["name"] in views) for view in row["views"]})

    def lines(self) -> list[str]:
        counts = ", ".join(f"{count} {source}" for source, count in self.pose_sources.most_common())
        lines = [f"{self.pose_sources.total()} parts: {counts}. The worst error was {self.worst_mm:.4f} mm."]
        if outcomes := self.outcomes:
            bad, good = outcomes["escape"] + outcomes["rejected"], outcomes["false_reject"] + outcomes["passed"]
            lines.append(
                f"Escapes: {_share(outcomes['escape'], bad)} bad plates. "
                f"False rejects: {_share(outcomes['false_reject'], good)} good plates."
            )
        for view, count in self.caught_by_view.most_common(1):
            lines.append(
                f"Scratches, dents and pits found: {_share(self.caught, self.flawed)} by all "
                f'{len(self.caught_by_view)} views, and {_share(count, self.flawed)} by the best single view, "{view}".'
            )
        return lines if self.pose_sources else []


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "0 of 0"
