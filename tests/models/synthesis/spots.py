"""A small set of grainy images, some with a dark spot or a bright line."""

import cv2

from imaging.files import write_image
from tests.models.datasets.sets import grain, voc

SIZE = 96, 72


def spotted(root, good=6, each=5, labels=("spot",), convert=lambda image: image):
    for number in range(good + each * len(labels)):
        image, marks = grain(number, SIZE) // 2 + 60, []
        if number >= good:
            label, x, y = labels[(number - good) // each], 20 + 11 * number % 50, 20 + 7 * number % 30
            if label == "spot":
                cv2.circle(image, (x, y), 5, 30, -1)
                marks = [(label, (x - 5, y - 5, 11, 11))]
            else:
                cv2.line(image, (x - 12, y), (x + 12, y), 230, 3)
                marks = [(label, (x - 14, y - 2, 29, 5))]
        write_image(root / f"{chr(97 + number)}.png", convert(image))
        voc(root / f"{chr(97 + number)}.xml", marks, SIZE)
    return root
