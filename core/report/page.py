"""Rendering a template to a page that needs no other file, and in which users' text stays text."""

import datetime
import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..atomic import staged_outputs


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.1f}%"


def _points(value: float, decimals: int = 1) -> str:
    return f"{100 * value:z.{decimals}f}"


def _score(value: float | None, decimals: int = 3) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def _p_value(value: float) -> str:
    return ("p < 0.001" if value < 0.001 else f"p = {value:.3f}").replace(" ", "\xa0")


def _hectares(value: float, total: float) -> str:
    """Give a column the decimals that its total calls for."""
    return f"{value:,.{0 if total >= 10_000 else 2 if total >= 10 else 4}f}"


def json_text(figures: Any) -> str:
    return json.dumps(figures, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(template)
    return page.render(today=datetime.date.today(), **values)


def write_report(template: str, result: Any, page: Path, data: Path | None, **more: Any) -> None:
    """Write a page about `result` and, where a path is given, `result` itself as JSON."""
    with staged_outputs() as stage:
        stage(page).write_text(render(template, result=result, **more), encoding="utf-8")
        if data:
            stage(data).write_text(json_text(result), encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=_percent,
        points=_points,
        p_value=_p_value,
        score=_score,
        hectares=_hectares,
        count="{:,.0f}".format,
    )
    return environment
