"""What QGIS loads: it adds the Processing provider and the menus, and removes them again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QLocale, QTranslator

from .processing_provider.provider import Provider
from .runtime.parts import activate


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface  # None in qgis_process
        self._provider: Provider | None = None
        self._undo: list[Callable[[], object]] = []

    def initProcessing(self) -> None:
        if self._provider is not None:
            return
        activate()
        translator, folder = QTranslator(), str(Path(__file__).with_name("i18n"))
        if translator.load(QLocale(QgsApplication.locale()), "landfuse", "_", folder):
            QgsApplication.installTranslator(translator)
            self._undo.append(lambda: QgsApplication.removeTranslator(translator))
        registry, self._provider = QgsApplication.processingRegistry(), Provider()
        registry.addProvider(self._provider)
        self._provider.add_workflows()
        self._undo.append(lambda: registry.removeProvider("landfuse"))

    def initGui(self) -> None:
        from .ui.menu import Menu
        from .ui.options import add_options
        from .ui.workflow_menu import add_workflow_menu

        self.initProcessing()
        self._undo += [
            add_workflow_menu(self._provider),
            add_options(self._provider),
            Menu(self._iface).remove,
        ]

    def unload(self) -> None:
        while self._undo:
            self._undo.pop()()
        self._provider = None
