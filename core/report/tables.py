"""Tables for a spreadsheet, in which users' text stays text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Table = Iterable[Sequence[Any]]


def write_table(path: Path, rows: Table) -> None:
    """The byte-order mark is what makes Excel read accents rightly."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([_cell(value) for value in row] for row in rows)


def matrix_table(corner: str, names: Sequence[str], rows: Sequence[Sequence[float]]) -> Table:
    return [[corner, *names], *([name, *row] for name, row in zip(names, rows, strict=True))]


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return f"{value:.10g}" if isinstance(value, float) else value
