"""Which images are judged, and what the report shows of them."""

import shutil
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

from imaging.errors import InputError
from models.card import Sight
from models.datasets import fingerprint
from models.defects import Defect, Extent
from models.evaluation.choice import align_classes, choose_images
from models.evaluation.judge import judge
from models.evaluation.mistakes import worst_mistakes
from models.evaluation.report import render_report
from tests.models.datasets.sets import DENT, SCRATCH, labelled, load

MARKUP = "<script>\"&'"


def trained_on(samples):
    return SimpleNamespace(sight=Sight(labels=("dent",), seen=fingerprint(sample.path for sample in samples)))


def test_training_images_are_known_by_content_wherever_they_are_copied(tmp_path):
    dataset = load(labelled(tmp_path / "set", {f"p{n}@{view}": [DENT] for n in range(10) for view in "ab"}))
    card = trained_on(dataset.split("train"))
    choice = choose_images(dataset, "held-out", card)
    assert choice.samples == dataset.split("val") and choice.trained_on == 0 and not choice.warning
    assert "16 of these 20" in choose_images(dataset, "all", card).warning

    labelled(tmp_path / "copy", dict.fromkeys(["old@a", "old@b", "new"], (DENT,)))
    shutil.copy(dataset.split("train")[0].path, tmp_path / "copy/old@a.jpg")
    assert [one.part for one in choose_images(load(tmp_path / "copy"), "held-out", card).samples] == ["new"]
    with pytest.raises(InputError, match="trained on every part"):
        choose_images(dataset, "held-out", trained_on(dataset.samples))


def test_a_model_from_elsewhere_is_judged_with_a_warning(tmp_path):
    loose = choose_images(load(labelled(tmp_path / "a", dict.fromkeys("abcde", (DENT,)))), "held-out", None)
    assert len(loose.samples) == 5 and loose.trained_on is None and "may have trained" in loose.warning
    dataset = load(labelled(tmp_path / "b", dict.fromkeys(["train/a", "val/b", "test/c"], (DENT,))))
    choice = choose_images(dataset, "held-out", None)
    assert choice.samples == dataset.split("test") and "only if" in choice.warning


@pytest.mark.parametrize(
    ("truth", "model", "true_names", "found_names"),
    [
        (["Dent", "pit"], ["dent", "burr"], ["Dent", "pit"], ["Dent", "burr"]),
        (["class1", "class2"], ["a", "b", "c"], ["b", "c"], ["a", "b", "c"]),
        (["a", "b"], ["class0", "class1"], ["a", "b"], ["a", "b"]),
        (["crack"], ["dent", "pit"], ["crack"], ["crack", "crack"]),
    ],
)
def test_classes_are_aligned_and_the_user_is_told(truth, model, true_names, found_names):
    first, second, remark = align_classes(truth, model)
    assert (list(first.values()), list(second.values())) == (true_names, found_names) and remark


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_pictures_each_kind_of_mistake_and_keeps_names_as_text(tmp_path):
    dataset = load(labelled(tmp_path, {"escape": [DENT], "fine": [DENT], "reject": [], "swap": [SCRATCH]}))
    samples = tuple(replace(sample, part=MARKUP + sample.part) for sample in dataset.samples)
    dataset = replace(dataset, name=MARKUP, samples=samples, notes=(MARKUP,))
    dent, scratch = Extent(*DENT[1]), Extent(*SCRATCH[1])
    found = [[Defect("dent", 0.1, dent)], [Defect("dent", 0.9, dent)], [Defect(MARKUP, 0.7, dent)]]
    found.append([Defect("dent", 0.8, scratch)])
    evaluation = judge(MARKUP, ["dent", MARKUP], dataset, choose_images(dataset, "all", None), found, 0.5, 0.01)
    mistakes = worst_mistakes(evaluation.samples, evaluation.found, 0.5)
    names = {kind: [one.sample.path.stem for one in own] for kind, own in mistakes.items()}
    assert names == {"escape": ["escape"], "false_reject": ["reject"], "missed": ["swap"], "false_box": ["swap"]}
    assert [evaluation.summary()[key] for key in ("marks", "found", "false_boxes")] == [3, 1, 2]

    page = Page(render_report(evaluation))
    assert "script" not in page.tags and page.text.count(MARKUP) >= 8 and page.tags.count("polyline") == 6
    assert len(page.links) == 4 and all(link.startswith("data:image/jpeg") for link in page.links)
    assert "scratch is taken for dent at 0.800" in page.text and "may have trained" in page.text
