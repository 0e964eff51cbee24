"""The entries in QGIS's Raster menu and toolbar."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMenu, QPushButton, QToolButton

from ..algorithms.tool import ICON
from ..algorithms.translate import tr
from ..runtime.parts import missing_core
from .sample_project import SampleOpener, park_inputs


class Menu:
    def __init__(self, iface: Any) -> None:
        self._iface, self._sample = iface, SampleOpener(iface)
        self._dialogs: dict[str, Any] = {}
        self._message: Any = None
        self._menu = QMenu("Landfuse", iface.mainWindow())
        self._menu.setIcon(QIcon(ICON))
        main = self._menu.addAction(QIcon(ICON), tr("Make a Map…"), self._once_set_up(self._map))
        self._menu.addAction(tr("New Training Layer…"), self._once_set_up(self._labels))
        self._menu.addAction(tr("Open Sample Park"), self._once_set_up(self._sample.open))
        self._menu.addSeparator()
        self._menu.addAction(tr("Set Up…"), self.set_up)
        self._menu.addAction(tr("Help"), self._help)
        iface.rasterMenu().addMenu(self._menu)
        button = QToolButton()
        button.setMenu(self._menu)
        button.setDefaultAction(main)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        self._button = iface.addToolBarWidget(button)
        if missing_core():
            self._invite()

    def remove(self) -> None:
        self._iface.rasterMenu().removeAction(self._menu.menuAction())
        self._iface.removeToolBarIcon(self._button)
        if (setup := self._dialogs.get("setup")) and setup.job:
            setup.job.cancel()
        for widget in (self._button, self._menu):
            widget.deleteLater()

    def set_up(self) -> None:
        from .setup_dialog import SetupDialog

        if self._message and not sip.isdeleted(self._message):
            self._message.dismiss()
        if "setup" not in self._dialogs:
            self._dialogs["setup"] = SetupDialog(self._iface.mainWindow())
        self._dialogs["setup"].show()
        self._dialogs["setup"].raise_()

    def _invite(self) -> None:
        bar = self._iface.messageBar()
        # Kept on self: if Python collects these while QGIS shows them, a click crashes QGIS.
        self._message = bar.createMessage(
            "Landfuse", tr("One more step: it needs some Python packages.")
        )
        self._message_button = QPushButton(tr("Set Up…"))
        self._message_button.clicked.connect(self.set_up)
        self._message.layout().addWidget(self._message_button)
        bar.pushWidget(self._message, Qgis.MessageLevel.Info, 0)

    def _once_set_up(self, action: Callable[[], None]) -> Callable[[], None]:
        return lambda: self.set_up() if missing_core() else action()

    def _map(self) -> None:
        self._open("maplandcover", park_inputs(QgsProject.instance()))

    def _labels(self) -> None:
        self._open("traininglayer", {})

    def _open(self, tool: str, parameters: dict[str, Any]) -> None:
        import processing

        self._dialogs[tool] = processing.createAlgorithmDialog(f"landfuse:{tool}", parameters)
        self._dialogs[tool].show()

    def _help(self) -> None:
        from .manual import Manual

        self._dialogs["help"] = Manual(
            Path(__file__).parents[1] / "README.md", self._iface.mainWindow()
        )
        self._dialogs["help"].show()
