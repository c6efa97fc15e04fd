"""An evaluation as one HTML file that needs nothing else, and runs no script."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np

from models.evaluation.drawing import Line, chart, picture
from models.evaluation.finding import LEAST_SCORE
from models.evaluation.judge import Evaluation, percent
from models.evaluation.mistakes import Kind, worst_mistakes
from models.evaluation.precision import RECALLS
from models.evaluation.rates import CONFIDENCE

PICTURES_OF_A_KIND = 8
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MISTAKES: dict[Kind, tuple[str, str]] = {
    "escape": ("Escapes", "Defective images that pass, lowest score first."),
    "false_reject": ("False rejects", "Good images that are rejected, highest score first."),
    "missed": ("Missed defects", "The image is rejected, but no box fits this defect."),
    "false_box": ("False boxes", "The image is defective, but not like this. The surest are often gaps in the labels."),
}


def render_report(evaluation: Evaluation) -> str:
    title = escape(f"Evaluation of {evaluation.model}")
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    warning = [_paragraph(evaluation.choice.warning, "warning")] if evaluation.choice.warning else []
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
            _paragraph(evaluation.heading),
            *warning,
            *_figures(evaluation),
            f'<h2>Curves</h2><div class="charts">{"".join(_charts(evaluation))}</div>',
            *_mistakes(evaluation),
            "<h2>The data</h2>",
            *(_paragraph(note, "note") for note in evaluation.dataset.notes),
            "</body></html>\n",
        ]
    )


def _figures(evaluation: Evaluation) -> Iterator[str]:
    yield f"<h2>On the line <small>at a threshold of {evaluation.min_score:.4g}</small></h2>"
    yield _table(
        ("", "Count", "Rate, %", f"{CONFIDENCE:.0%} interval, %"),
        (
            (
                f"{_MISTAKES['escape' if row['kind'] == 'escapes' else 'false_reject'][0]} by {row['by']}",
                f"{row['count']} of {row['of']}",
                percent(row["rate"]),
                f"{percent(row['low'])} to {percent(row['high'])}" if row["of"] else "-",
            )
            for row in evaluation.rate_rows()
        ),
    )
    yield _paragraph(evaluation.advice)
    yield from (_paragraph(remark, "note") for remark in evaluation.remarks)
    yield "<h2>By class</h2>"
    yield _table(
        ("Class", "AP50", "AP50-95", "Defects", "Found", "False boxes"),
        (
            (
                row["label"],
                percent(row["ap50"]),
                percent(row["ap50_95"]),
                row["marks"],
                row["found"],
                row["false_boxes"],
            )
            for row in (*evaluation.class_rows(), {**evaluation.summary(), "label": "(all)"})
        ),
    )


def _charts(evaluation: Evaluation) -> Iterator[str]:
    if classes := evaluation.precision.classes:
        lines = [Line(label, RECALLS, own.curve) for label, own in classes.items()]
        yield chart("Precision and recall, at an overlap of 0.5", "Recall", "Precision", lines)
    scores = np.linspace(LEAST_SCORE, 1, 400)
    for unit, outcomes in evaluation.outcomes.items():
        escapes, rejects = outcomes.sweep(scores)
        lines = [Line("Escapes", scores, escapes)] * bool(outcomes.defective.any())
        lines += [Line("False rejects", scores, rejects)] * (not outcomes.defective.all())
        yield chart(
            f"The choice of threshold, by {unit}", "Threshold", f"Share of {unit}s", lines, evaluation.min_score
        )


def _mistakes(evaluation: Evaluation) -> Iterator[str]:
    for kind, mistakes in worst_mistakes(evaluation.samples, evaluation.found, evaluation.min_score).items():
        if shown := mistakes[:PICTURES_OF_A_KIND]:
            title, meaning = _MISTAKES[kind]
            yield f"<h2>{title} <small>{len(shown)} of {len(mistakes)} images</small></h2>"
            yield _paragraph(f"{meaning} Labels are solid blue, and the model's boxes dashed orange.", "note")
            yield '<div class="pictures">'
            for one in shown:
                path = one.sample.path
                source = escape(f"{path.name}, part {one.sample.part}" if one.sample.part != path.stem else path.name)
                caption = f'{escape(one.words)}<br><small title="{escape(str(path))}">{source}</small>'
                yield f"<figure>{picture(one)}<figcaption>{caption}</figcaption></figure>"
            yield "</div>"


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"
