"""The sets of packages that set-up installs, and where they are kept.

Each install goes into a new folder, and a small record that names it is then replaced in one step.
So a failed install changes nothing, and libraries that Windows holds open need not be moved.
"""

import json
import platform
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path

from .folders import data_folder


@dataclass(frozen=True)
class Part:
    key: str
    title: str
    modules: tuple[str, ...]  # that must load for it to work
    in_qgis: bool  # or else it is only ever on the path of the training process

    @property
    def requirements(self) -> Path:
        return Path(__file__).with_name("requirements") / f"{self.key}.txt"

    @property
    def folder(self) -> Path | None:
        """Where set-up has put it, if it has."""
        try:
            name = json.loads((home() / f"{self.key}.json").read_text(encoding="utf-8"))["folder"]
        except (OSError, ValueError, KeyError):
            return None
        return folder if (folder := home() / Path(name).name).is_dir() else None

    def switch_to(self, folder: Path | None) -> None:
        """Make `folder` the installed one, or with None remove the part. Delete the others."""
        record = home() / f"{self.key}.json"
        if folder:
            draft = record.with_suffix(".draft")
            draft.write_text(json.dumps({"folder": folder.name}), encoding="utf-8")
            draft.replace(record)
        else:
            record.unlink(missing_ok=True)
        for other in home().glob(f"{self.key}-*"):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)  # what is in use goes the next time
        activate()


CORE = Part(
    "core",
    "Core packages",
    ("numba", "scipy.ndimage", "sklearn.svm", "laspy", "lazrs", "onnx", "onnxruntime", "jinja2"),
    True,
)
LEARNING = Part("learning", "Deep learning", ("torch", "timm", "onnx"), False)
GPU = Part("gpu", "GPU prediction", ("onnxruntime",), True)
CLUSTER = Part("cluster", "Dask cluster", ("distributed",), True)
# Saved workflows hold positions in this list: add only at the end.
PARTS = (CORE, LEARNING, GPU, CLUSTER)


@cache
def _build() -> str:
    """Compiled packages fit one Python, one numpy and one kind of processor."""
    try:
        numpy = ".".join(metadata.version("numpy").split(".")[:2])
    except metadata.PackageNotFoundError:
        numpy = "unknown"
    return f"python{sys.version_info[0]}.{sys.version_info[1]}-numpy{numpy}-{platform.machine().lower()}"


def home() -> Path:
    return data_folder() / "packages" / _build()


def host_path() -> list[str]:
    """Return where QGIS itself finds packages."""
    return [entry for entry in sys.path if Path(entry).parent != home()]


def our_path() -> list[str]:
    """Return the folders that QGIS imports from. The GPU build of ONNX Runtime hides our other."""
    return [str(folder) for part in (GPU, CORE, CLUSTER) if (folder := part.folder)]


def activate() -> None:
    """Put our packages last on the path, so that none can ever shadow one of QGIS's."""
    sys.path[:] = host_path() + our_path()
    invalidate_caches()


def missing_core() -> list[str]:
    """Return the core packages that cannot be found, without loading any."""
    return [name for module in CORE.modules if not find_spec(name := module.partition(".")[0])]
