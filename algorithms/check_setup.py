from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingOutputBoolean

from ..core.atomic import staged_outputs
from ..core.progress import Progress
from ..runtime.parts import CORE, PARTS
from . import parameters as p
from .inputs import Inputs
from .tool import START, Tool


def versions() -> dict[str, str]:
    from configparser import ConfigParser

    import numpy
    from osgeo import gdal
    from qgis.PyQt.QtCore import qVersion

    plugin = ConfigParser()
    plugin.read(Path(__file__).parents[1] / "metadata.txt", encoding="utf-8")
    return {
        "Landfuse": plugin["general"]["version"],
        "QGIS": Qgis.version(),
        "Qt": qVersion(),
        "GDAL": gdal.__version__,
        "numpy": numpy.__version__,
    }


class CheckSetup(Tool):
    ID, TITLE, GROUP, PAGE = "checksetup", "Check or change the set-up", START, "install"
    ALWAYS_LOCAL = True
    TAGS = ("install", "packages", "pip", "dependencies", "gpu", "bug report")
    HELP = """Tests the Python packages that Landfuse needs, and writes a report to paste into a bug
    report.

    It installs or removes only what you choose. Packages go into a folder of Landfuse's own, and
    those of QGIS are never changed.

    In the desktop, <b>Raster > Landfuse > Set Up</b> does the same."""

    def define(self) -> list[Any]:
        titles = [part.title for part in PARTS]
        return [
            p.choice(
                "INSTALL", "Install", "Every tool needs the core packages.", titles, many=True
            ),
            p.switch("DRY_RUN", "Only list what would be downloaded", "With its size."),
            *p.advanced(
                p.choice("REMOVE", "Remove", "Only what set-up installed.", titles, many=True),
                p.folder("WHEELS", "Folder of wheels", "To install with no network."),
                p.text("INDEX", "Other package index", "Such as PyTorch's own, for another build."),
            ),
            p.file_output("OUTPUT", "Set-up report", "Versions, devices, and what loads.", "txt"),
            QgsProcessingOutputBoolean("READY", "The core packages work"),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..runtime import checks, installer
        from .proxy import proxy_variables

        source = installer.Source(inputs["WHEELS"], inputs["INDEX"] or "", proxy_variables())
        for at in () if inputs["DRY_RUN"] else inputs["REMOVE"] or ():
            PARTS[at].switch_to(None)
        wanted = [PARTS[at] for at in sorted(set(inputs["INSTALL"] or ()))]
        for number, part in enumerate(wanted):
            plan = installer.plan(part, source, progress)
            progress.info(plan.describe())
            if not inputs["DRY_RUN"]:
                step = progress.part(number / len(wanted), (number + 1) / len(wanted))
                installer.install(plan, source, step)
        found = {part: checks.try_loading(part, progress) for part in PARTS}
        text = checks.report(versions(), found)
        progress.info(text)
        with staged_outputs() as stage:
            stage(inputs["OUTPUT"]).write_text(text, encoding="utf-8")
        return {"READY": checks.is_ready(CORE, found[CORE])}
