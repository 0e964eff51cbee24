"""The report on two maps, and the map of where they disagree."""

from pathlib import Path

from ..assessment.areas import area_unit
from ..assessment.comparison import AGREEMENT, Comparison, Disagreement
from ..atomic import staged_outputs
from ..geotiff import GeoTiff, write_geotiffs
from ..progress import Progress
from .change import largest_changes
from .page import write_report
from .picture import figure_of


def write_comparison(
    comparison: Comparison, page: Path, data: Path | None, raster: Path | None, progress: Progress
) -> None:
    pairs, differs = comparison.pairs, Disagreement(comparison.pairs)
    with staged_outputs() as stage:
        write_report(
            *("comparison.html", comparison.summary, stage(page), data and stage(data)),
            figure=figure_of(differs, AGREEMENT, progress.part(0, 0.5)),
            swaps=largest_changes(pairs),
            unit=area_unit(pairs.grid)[0],
        )
        if raster:
            output = GeoTiff(stage(raster), legend=AGREEMENT)
            write_geotiffs(differs, [output], progress.part(0.5, 1))
