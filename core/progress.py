"""How a job reports to whoever started it, and learns that it should stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .errors import Cancelled


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Progress:
    """Callbacks for one job, or for a part of one. The default is silent and never cancels."""

    show: Callable[[float], None] = _ignore
    info: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    cancelled: Callable[[], bool] = bool
    cluster: Any = None  # a `Cluster`, where this job's tiles go to one

    def check(self) -> None:
        """Raise `Cancelled` if the user has asked to stop."""
        if self.cancelled():
            raise Cancelled

    def part(self, start: float, end: float) -> "Progress":
        """Return the progress of a step that fills this one's bar from `start` to `end`."""
        return replace(self, show=lambda done: self.show(start + done * (end - start)))

    def aside(self) -> "Progress":
        """Return the progress of a step that can be cancelled but does not move the bar."""
        return replace(self, show=_ignore)

    def quiet(self) -> "Progress":
        """Return the progress of a step whose messages have been shown before, or would say nothing."""
        return replace(self, info=_ignore, warn=_ignore)


SILENT = Progress()
