"""The accuracy report, as a page, as JSON and as tables."""

from pathlib import Path
from typing import Any

from ..assessment.accuracy import Assessment
from ..atomic import staged_outputs
from .page import json_text, render
from .picture import map_figure
from .tables import Table, matrix_table, write_table

_COLUMNS = (
    *("name", "code", "mapped_pixels", "hectares", "estimated_area", "area_margin"),
    *("reference_pixels", "users_accuracy", "users_margin", "producers_accuracy"),
    *("producers_margin", "f1", "iou", "boundary_f1", "median_entropy"),
)


def write_accuracy_report(
    assessment: Assessment, page: Path, data: Path | None = None, tables: Path | None = None
) -> None:
    summary = assessment.summary
    figure = map_figure(assessment.census, assessment.preview, assessment.classes)
    with staged_outputs() as stage:
        html = render("accuracy.html", scores=summary, figure=figure)
        stage(page).write_text(html, encoding="utf-8")
        if data:
            stage(data).write_text(json_text(summary), encoding="utf-8")
        if tables:
            for name, rows in _tables(summary).items():
                write_table(stage(tables / f"accuracy_{name}.csv"), rows)


def _tables(summary: dict[str, Any]) -> dict[str, Table]:
    classes = summary["classes"]
    names = [item["name"] for item in classes]
    columns = [key for key in _COLUMNS if any(item.get(key) is not None for item in classes)]
    totals = [(key, value) for key, value in summary.items() if not isinstance(value, list | dict)]
    zones = [[zone["name"], *zone["areas"]] for zone in summary["zones"]]
    return {
        "summary": [("figure", "value"), *totals],
        "classes": [columns, *([item.get(key) for key in columns] for item in classes)],
        "matrix": matrix_table("map \\ reference", names, summary["matrix"]),
        "area_matrix": matrix_table("map \\ reference", names, summary["area_matrix"]),
        "zones": [["zone", *names], *zones],
    }
