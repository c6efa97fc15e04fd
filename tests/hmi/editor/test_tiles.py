import cv2
import numpy as np
import pytest
from fastapi import HTTPException

from station.hmi.picture import tiles


def decoded(response):
    return cv2.imdecode(np.frombuffer(response.body, np.uint8), cv2.IMREAD_UNCHANGED)


def test_twelve_bits_fill_the_screen_and_keep_their_values():
    image = np.random.default_rng(0).integers(4096, size=(1031, 2051), dtype=np.uint16)
    pyramid = tiles.Pyramid(image)
    assert decoded(tiles.overview(pyramid.token)).shape == (258, 513)
    corner = decoded(tiles.tile(pyramid.token, 0, 4, 2))
    assert corner.shape == (7, 3) and np.abs(corner - image[1024:, 2048:] * (255 / 4095)).max() <= 0.51
    assert tiles.value(pyramid.token, 2050, 1030) == [image[-1, -1]]


def test_a_colour_pixel_reads_as_red_green_blue():
    pyramid = tiles.Pyramid(np.full((2, 2, 3), (1, 2, 3), np.uint8))
    assert (tiles.value(pyramid.token, 1, 1), tiles.value(pyramid.token, -1, 0)) == ([3, 2, 1], [])


@pytest.mark.parametrize("place", [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
def test_there_are_no_tiles_outside_the_picture(place):
    pyramid = tiles.Pyramid(np.zeros((9, 9), np.uint8))
    with pytest.raises(HTTPException):
        tiles.tile(pyramid.token, *place)


def test_a_picture_that_no_page_shows_is_let_go():
    token = tiles.Pyramid(np.zeros((9, 9), np.uint8)).token
    assert tiles.overview(token).status_code == 204
