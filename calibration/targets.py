"""A printed board as a person describes it."""

from typing import Annotated, Literal

from pydantic import Field

from calibration.album import Board
from imaging.settings import Settings

Count = Annotated[int, Field(ge=3, le=200)]


class Target(Settings):
    kind: Literal["chessboard", "circles", "charuco"] = "chessboard"
    columns: Count = 9  # of inner corners, circles, or a ChArUco board's squares
    rows: Count = 6
    square_mm: Annotated[float, Field(gt=0, lt=1e6)] = 25.0
    marker_mm: float | None = None
    dictionary: str | None = None

    def board(self) -> Board:
        from calibration.boards import Chessboard, CircleGrid  # these load scipy
        from calibration.charuco import Charuco

        if self.kind == "charuco":
            return Charuco(self.columns, self.rows, self.square_mm, self.marker_mm, self.dictionary)
        return (Chessboard if self.kind == "chessboard" else CircleGrid)(self.columns, self.rows, self.square_mm)
