import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.core import QgsProcessingModelAlgorithm
from qgis.PyQt.QtCore import QUrl

from landfuse.algorithms import TOOLS
from landfuse.devtools import reference
from landfuse.tests import make

SNAPSHOT = Path(__file__).with_name("public_names.json")


def public_names(provider):
    return {
        algorithm.name(): {
            "parameters": {
                p.name(): p.options() if p.type() == "enum" else p.type()
                for p in algorithm.parameterDefinitions()
            },
            "outputs": sorted(output.name() for output in algorithm.outputDefinitions()),
        }
        for algorithm in sorted(provider.algorithms(), key=lambda algorithm: algorithm.name())
    }


def test_public_names_are_those_that_saved_workflows_hold(qgis):
    """Add to the snapshot freely. Removing or reordering needs an upgrade step in the changelog."""
    assert public_names(qgis) == json.loads(SNAPSHOT.read_text(encoding="utf-8"))


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.ID)
def test_every_tool_explains_itself(qgis, tool):
    algorithm = qgis.algorithm(tool.ID)
    assert len(algorithm.shortHelpString()) > 100
    assert algorithm.group()
    assert tool.TITLE in Path(QUrl(algorithm.helpUrl()).toLocalFile()).read_text(encoding="utf-8")
    assert not algorithm.icon().isNull()
    for parameter in algorithm.parameterDefinitions():
        assert parameter.help().endswith("."), parameter.name()


def test_the_manual_is_current_and_its_links_lead_somewhere(qgis):
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run ./dev reference"
    for page in [*reference.DOCS.glob("*.md"), reference.DOCS.parent / "README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).is_file(), f"{page.name}: {target}"


def test_workflows_are_valid(qgis):
    workflows = [a for a in qgis.algorithms() if isinstance(a, QgsProcessingModelAlgorithm)]
    assert workflows
    for workflow in workflows:
        assert workflow.validate() == (True, [])


def test_loading_the_plugin_imports_no_heavy_package():
    script = (
        "import sys, qgis.core; app = qgis.core.QgsApplication([], False); app.initQgis()\n"
        "before = set(sys.modules)\n"
        "import landfuse; plugin = landfuse.classFactory(None); plugin.initProcessing()\n"
        "assert app.processingRegistry().algorithmById('landfuse:classify')\n"
        "plugin.unload()\n"
        "assert not app.processingRegistry().providerById('landfuse')\n"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert set(done.stdout.split()) <= {"landfuse", "qgis", "PyQt5", "PyQt6"}


def test_a_missing_package_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    for name in [name for name in sys.modules if name.startswith("landfuse.core.lidar.")]:
        monkeypatch.delitem(sys.modules, name)
    assert "laspy" in run.refusal("lidartoraster", INPUT=[make.halves()])
