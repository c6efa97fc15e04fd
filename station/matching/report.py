"""What teaching a template chose and noticed, as figures and as advice."""

import math
from dataclasses import dataclass

from station.matching.lookalikes import Lookalike

_WORTH_A_WARNING = 0.8


@dataclass(frozen=True)
class TeachReport:
    """`pyramid` is each level's cell size in pixels, coarsest first."""

    pyramid: tuple[int, ...]
    angle_step_deg: float
    passed_self_test: bool
    symmetries: tuple[Lookalike, ...]
    repeats: tuple[Lookalike, ...]
    slide_direction_deg: float | None

    @property
    def warnings(self) -> list[str]:
        found = []
        if not self.passed_self_test:
            found.append("It did not always find itself in a test. Include larger features, such as the outline.")
        if turns := [like for like in self.symmetries if like.score >= _WORTH_A_WARNING]:
            angles = ", ".join(f"{like.turn_deg:.0f}°" for like in turns[:6]) + (" and more" if turns[6:] else "")
            found.append(
                f"It is symmetric: turned by {angles} it scores up to {turns[0].score:.2f}. "
                "Include a feature that tells them apart, or narrow the angle range."
            )
        if self.repeats and (like := self.repeats[0]).score >= _WORTH_A_WARNING:
            found.append(
                f"It repeats: shifted by {math.hypot(like.u, like.v):.1f} px it scores {like.score:.2f}. "
                "Keep the ends of the pattern inside the template."
            )
        if self.slide_direction_deg is not None:
            found.append(f"It can slide along {self.slide_direction_deg:.0f}°. Include an edge across that direction.")
        return found
