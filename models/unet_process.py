"""Starting the training process, and turning what it reports into progress or an error."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import LandfuseError
from ..core.progress import Progress
from ..runtime.child import run_python
from ..runtime.python import training_python
from .unet.job import Job

# Our own folder goes last on the path, so that none of its names can hide a library's.
_PATH = """
import sys
first, last = sys.argv.pop(), sys.argv.pop()
sys.path[:] = filter(None, [first, *sys.path, last])
"""
_START = "import runpy; runpy.run_module('unet', run_name='__main__')"
_FIND = """
from importlib.util import find_spec
print("missing:", *(name for name in ("torch", "timm", "onnx") if not find_spec(name)))
"""
# On Linux, memory that is handed back after each step costs up to a third of the next to get again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}


class Trainer:
    """The Python that trains. Making one checks quickly that it has the packages."""

    def __init__(
        self, chosen: Path | None, variables: Mapping[str, str], progress: Progress
    ) -> None:
        self._python, self._packages = training_python(chosen)
        self._variables = {**_KEEP_MEMORY, **variables}
        _, printed = self._run(_FIND, [], progress, len)
        if not printed or not printed[-1].startswith("missing:"):
            raise LandfuseError(
                f'"{self._python}" is not Python 3.11 or later. Choose such a program.'
            )
        if missing := printed[-1].split()[1:]:
            raise self._lacking(f"it has no {', '.join(missing)}")

    def _run(
        self, code: str, words: list[Path], progress: Progress, hear: Callable[[str], object]
    ) -> tuple[int, list[str]]:
        arguments = ["-P", "-c", _PATH + code, *words, Path(__file__).parent, self._packages or ""]
        return run_python(self._python, arguments, progress, hear, self._variables)

    def _lacking(self, reason: str) -> LandfuseError:
        return LandfuseError(
            f'Training a U-Net needs the packages torch, timm and onnx in "{self._python}", '
            f"but {reason}. "
            'Install "Deep learning" with Raster > Landfuse > Set Up (in a script, landfuse:checksetup '
            'with INSTALL=1), or choose a Python that has them under "Python for training".'
        )

    def train(self, job: Job, folder: Path, progress: Progress) -> dict[str, Any]:
        """Return the process's last report. The network is then in `folder`."""
        (folder / "job.json").write_text(json.dumps(asdict(job)), encoding="utf-8")
        result: dict[str, Any] = {}

        def hear(line: str) -> None:
            is_report = line.startswith('{"event"') and line.endswith("}")
            report: dict[str, Any] = json.loads(line) if is_report else {}
            match report:
                case {"event": "info", "text": text}:
                    progress.info(text)
                case {"event": "warning", "text": text}:
                    progress.warn(text)
                case {"event": "progress", "done": done}:
                    progress.show(done)
                case {
                    "event": "epoch",
                    "epoch": epoch,
                    "loss": loss,
                    "score": score,
                    "seconds_left": left,
                }:
                    scored = "" if score is None else f", held-out mean IoU {score:.3f}"
                    clock = f"{left // 60:.0f}:{int(left % 60):02d}"
                    progress.info(f"Epoch {epoch}: loss {loss:.3f}{scored}, {clock} left.")
                case {"event": "error", "missing": reason}:
                    raise self._lacking(f"they do not load ({reason})")
                case {"event": "error", "text": text}:
                    raise LandfuseError(text)
                case {"event": "done"}:
                    result.update(report)

        status, printed = self._run(_START, [folder], progress, hear)
        if not result:
            said = [line for line in printed if line and not line.startswith('{"event"')]
            cause = (
                said[-1][:300]
                if said and status == 1
                else "it was killed, perhaps for lack of memory"
            )
            raise LandfuseError(
                f"The training process stopped early ({cause}), and no model was saved. Run the tool "
                "again with the same settings to resume."
            )
        return result
