import weakref

import cv2
import numpy as np

from station.pipeline.templates import template_of


def test_a_template_is_shared_only_while_it_is_used_and_all_that_taught_it_is_the_same():
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(48, 48), dtype=np.uint8), (0, 0), 2)
    template, other, mask = template_of(image, None, (0, 0)), image.copy(), np.ones(image.shape, bool)
    assert template_of(other, None, (0, 0)) is template
    other[5, 5] += 1
    mask[:4] = False
    for arguments in ((other, None, (0, 0)), (image, mask, (0, 0)), (image, None, (-2, 2))):
        assert template_of(*arguments) is not template
    assert template_of(image, None, (0, 0), scale_range=(0.9, 1.1)) is not template
    held = weakref.ref(template)
    del template
    assert held() is None
