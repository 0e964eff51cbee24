"""Outputs that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zlib import crc32

from .errors import LandfuseError

# Files beside an output that describe it. Those of an earlier output would override the new one.
_SIDECARS = (".aux.xml", ".ovr", ".msk", ".vat.dbf", "-wal", "-shm")


@contextmanager
def staged_outputs() -> Iterator[Callable[[Path], Path]]:
    """Give a function that returns where to write each output.

    Only when the block ends well are they all moved into place. Until then, earlier files at
    those paths are untouched.
    """
    moves: dict[Path, Path] = {}
    with ExitStack() as folders:

        def stage(target: Path) -> Path:
            if target.is_dir():
                raise LandfuseError(f'"{target}" is a folder. Give the name of a file to write.')
            target.parent.mkdir(parents=True, exist_ok=True)
            # A run that was killed could not clear its draft away, so the next one for that file does.
            prefix = f".landfuse-{crc32(target.name.encode(errors='replace')):08x}-"
            for stale in target.parent.glob(f"{prefix}*"):
                shutil.rmtree(stale, ignore_errors=True)
            folder = tempfile.TemporaryDirectory(
                prefix=prefix, dir=target.parent.absolute(), ignore_cleanup_errors=True
            )
            moves[target] = Path(folders.enter_context(folder), target.name)
            return moves[target]

        yield stage
        for target, draft in moves.items():
            draft.replace(target)
            for ending in _SIDECARS:
                Path(f"{target}{ending}").unlink(missing_ok=True)
            for sidecar in draft.parent.iterdir():
                sidecar.replace(target.with_name(sidecar.name))


def require_room(folder: Path, size: float, what: str) -> None:
    """Refuse at once what would fill the disk only after hours."""
    folder = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if size > (free := shutil.disk_usage(folder).free):
        shown = next(p for p in (folder, *folder.parents) if not p.name.startswith(".landfuse"))
        raise LandfuseError(
            f'{what} would take at least {size / 1e9:,.1f} GB, and "{shown}" has {free / 1e9:,.1f} GB '
            "free. Check that the cell size is in metres, or choose a folder whose disk has room."
        )
