"""The menu, the sample project and the set-up dialog, in the real QGIS desktop with no screen."""

import json
import os
import subprocess
from pathlib import Path


def test_a_new_user_gets_from_the_menu_to_a_map(tmp_path):
    settings = tmp_path / "profiles/default/QGIS/QGIS3.ini"
    settings.parent.mkdir(parents=True)
    quiet = "[fonts]\ndownloadMissingFonts=false\n[core]\nNewsFeed\\disabled=true\n"
    settings.write_text(f"[PythonPlugins]\nlandfuse=true\nprocessing=true\n{quiet}")
    script = str(Path(__file__).with_name("inside_desktop.py"))
    (tmp_path / "steps.py").write_text(f"import runpy, sys; sys.kept = runpy.run_path({script!a})")
    variables = {
        "SEEN": str(tmp_path / "seen.json"),
        "LANDFUSE_HOME": str(tmp_path),
        "TMPDIR": str(tmp_path),
    }
    command = [
        "qgis",
        "--nologo",
        "--noversioncheck",
        "--profiles-path",
        tmp_path,
        "--code",
        tmp_path / "steps.py",
    ]
    subprocess.run(
        command,
        env=os.environ | variables | {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": "none"},
        timeout=200,
        check=True,
    )
    seen = json.loads(Path(variables["SEEN"]).read_text())
    assert seen.get("error") is None
    assert seen["states"][:2] == ["<b>Ready</b>"] * 2 and "Core packages: ready" in seen["report"]
    assert seen["layers"] == {
        "Synthetic image": "multibandcolor",
        "Synthetic reference": "categorizedSymbol",
        "Synthetic training": "categorizedSymbol",
    }
    assert "Holm oak" in seen["legend"] and "land-cover map" in seen["help"] and seen["left"] == 0
    assert "Training and classifying" in seen["page"] and 'href="accuracy.html' in seen["page"]
    assert seen["scheduler"] == ["Landfuse", "", "tcp://127.0.0.1:1"]
    assert seen["top"] == [["Land-cover map", "paletted"], ["Uncertainty", "singlebandpseudocolor"]]
    assert seen["widget"] == "ValueMap" and seen["saved in"] == "synthetic park"
