"""What every tool shares: its description, reading its inputs, and showing its errors."""

import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtGui import QIcon

from ..core.errors import LandfuseError
from ..core.progress import Progress
from .help_pages import page_address
from .inputs import Inputs
from .options import scheduler
from .styles import STYLES, style_on_loading
from .translate import tr

ICON = str(Path(__file__).parents[1] / "ui" / "icon.svg")
START = ("start", "Get started")
BANDS = ("bands", "1. Prepare bands")
FEATURES = ("features", "2. Add features (optional)")
TRAIN = ("train", "3. Train")
MAP = ("map", "4. Map")
ASSESS = ("assess", "5. Assess and compare")
IMPROVE = ("improve", "6. Improve")


class Tool(QgsProcessingAlgorithm):
    """Subclasses fill in the class attributes, `define` and `execute`."""

    ID: ClassVar[str]
    TITLE: ClassVar[str]
    GROUP: ClassVar[tuple[str, str]]
    PAGE: ClassVar[str]  # of the manual
    HELP: ClassVar[str]  # paragraphs of HTML, the first of which sums the tool up
    TAGS: ClassVar[tuple[str, ...]] = ()
    ALWAYS_LOCAL: ClassVar[bool] = (
        False  # it has no use for a cluster, and works while that is down
    )

    def define(self) -> list[Any]:
        """Return the parameters, and the outputs that are not files to write."""
        raise NotImplementedError

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        """Do the work, off the main thread. Return the outputs that are not files to write."""
        raise NotImplementedError

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return tr(self.TITLE)

    def groupId(self) -> str:
        return self.GROUP[0]

    def group(self) -> str:
        return tr(self.GROUP[1])

    def tags(self) -> list[str]:
        return ["land cover", *self.TAGS]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def shortHelpString(self) -> str:
        return "\n".join(tr(" ".join(paragraph.split())) for paragraph in self.HELP.split("\n\n"))

    def shortDescription(self) -> str:
        return self.shortHelpString().splitlines()[0]

    def helpUrl(self) -> str:
        return page_address(self.PAGE)

    def createInstance(self) -> "Tool":
        return type(self)()

    def initAlgorithm(self, configuration: Any = None) -> None:
        for item in self.define():
            (self.addParameter if hasattr(item, "isDestination") else self.addOutput)(item)

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """Of a list, QGIS says only that something in it is wrong."""
        accepted, reason = super().checkParameterValues(parameters, context)
        for item in () if accepted else self.parameterDefinitions():
            value = parameters.get(item.name())
            for one in (value if isinstance(value, list) else [value]) * (
                item.type() == "multilayer"
            ):
                if isinstance(one, str) and one and not item.checkValueIsAcceptable([one], context):
                    return (
                        False,
                        f'"{one}" cannot be opened. Check that the file is there and whole.',
                    )
        return accepted, reason

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> bool:
        self._refusal: LandfuseError | None = None
        self._scheduler = "" if self.ALWAYS_LOCAL else scheduler()
        try:
            self._inputs = Inputs(self, parameters, context)
        except LandfuseError as error:
            self._refusal = error  # raised from here, a script would never get the message
        self._to_load = context.layersToLoadOnCompletion()
        return True

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> dict[str, Any]:
        """After a run in the background, QGIS forgets the layers that were noted in preparing it."""
        for path, details in self._to_load.items():
            if Path(path) in self._inputs.destinations.values():
                details.layerSortKey = int(details.outputName == "OUTPUT")  # on top
                if style := STYLES.get(details.outputName) or STYLES.get(Path(path).suffix):
                    style_on_loading(details, style)
                context.addLayerToLoadOnCompletion(path, details)
        return {}

    def processAlgorithm(
        self,
        _: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> dict[str, Any]:
        feedback = feedback or QgsProcessingFeedback()
        progress = Progress(
            lambda done: feedback.setProgress(100 * done),
            feedback.pushInfo,
            feedback.pushWarning,
            feedback.isCanceled,
        )
        with _plain_errors(), _letting_go(), ExitStack() as cleanup:
            if self._refusal:
                raise self._refusal
            progress.check()
            if self._scheduler:
                from ..core.cluster import connected

                cluster = cleanup.enter_context(connected(self._scheduler, progress))
                progress = replace(progress, cluster=cluster)
            results = self.execute(self._inputs, progress)
        progress.show(1)
        return {name: str(path) for name, path in self._inputs.destinations.items()} | results


@contextmanager
def _letting_go() -> Iterator[None]:
    """QGIS keeps a failed run's exception for good, so its frames must hold no file or array."""
    try:
        yield
    except Exception as error:
        link: BaseException | None = error
        while link:
            traceback.clear_frames(link.__traceback__)
            if isinstance(link, LandfuseError):  # a frame also holds what its function closes over
                link.__traceback__ = None
            link = link.__context__
        raise


@contextmanager
def _plain_errors() -> Iterator[None]:
    """QGIS shows its own kind of exception without a traceback."""
    try:
        yield
    except LandfuseError as error:
        raise QgsProcessingException(str(error)) from None
    except ImportError as error:
        raise QgsProcessingException(
            f"A Python package that Landfuse needs is missing or does not load ({error}). "
            "Install the core packages with Raster > Landfuse > Set Up or, in a script, with "
            "landfuse:checksetup and INSTALL=0."
        ) from None
    except OSError as error:
        raise QgsProcessingException(
            f"A file could not be read or written ({error}). Check that the disk has room, that "
            "you may write to that folder, and that no other program has the file open."
        ) from None
    except MemoryError:
        raise QgsProcessingException(
            "The computer ran out of memory. Close other programs, or use a smaller area."
        ) from None
