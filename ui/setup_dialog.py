"""The set-up dialog: what is present, what would be downloaded, and installing when asked."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsTask
from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsFileWidget
from qgis.PyQt import QtWidgets as widgets
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QIcon

from ..algorithms.check_setup import versions
from ..algorithms.proxy import proxy_variables
from ..algorithms.tool import ICON
from ..algorithms.translate import tr
from ..core.errors import LandfuseError
from ..core.progress import Progress
from ..runtime import checks, installer
from ..runtime.parts import CLUSTER, CORE, GPU, LEARNING, PARTS, Part


class _Job(QgsTask):
    said = pyqtSignal(str)

    def __init__(self, work: Callable[[Progress], Any], then: Callable[[Any, str], None]) -> None:
        super().__init__(tr("Landfuse set-up"), QgsTask.Flag.CanCancel | QgsTask.Flag.Silent)
        self._work, self._then, self._result, self._error = work, then, None, ""

    def run(self) -> bool:
        say = self.said.emit
        try:
            self._result = self._work(
                Progress(lambda done: self.setProgress(100 * done), say, say, self.isCanceled)
            )
        except (LandfuseError, OSError) as error:
            self._error = str(error)
        return True

    def finished(self, succeeded: bool) -> None:
        self._then(self._result, self._error or ("" if succeeded else tr("Stopped.")))


class SetupDialog(widgets.QDialog):
    """It is not modal, and closing it leaves an install running."""

    def __init__(self, parent: widgets.QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Set Up Landfuse"))
        self.setWindowIcon(QIcon(ICON))
        self.job: _Job | None = None
        self._found: dict[Part, list[checks.Loaded]] = {}
        self.choices = {part: widgets.QCheckBox(tr(part.title)) for part in PARTS}
        self.states = {part: widgets.QLabel() for part in PARTS}
        self.removers = {part: widgets.QPushButton(tr("Remove")) for part in PARTS}
        self.wheels, self.index = QgsFileWidget(), widgets.QLineEdit()
        self.log, self.bar = widgets.QPlainTextEdit(readOnly=True), widgets.QProgressBar()
        self.buttons = widgets.QDialogButtonBox(widgets.QDialogButtonBox.StandardButton.Close)
        action = widgets.QDialogButtonBox.ButtonRole.ActionRole
        self.install = self.buttons.addButton(tr("Install…"), action)
        self.stop = self.buttons.addButton(tr("Cancel"), action)
        self.copy = self.buttons.addButton(
            tr("Copy Report"), widgets.QDialogButtonBox.ButtonRole.HelpRole
        )
        self._lay_out()
        self.install.setDefault(True)
        self.install.clicked.connect(self._plan)
        self.stop.clicked.connect(lambda: self.job and self.job.cancel())
        self.copy.clicked.connect(self._copy_report)
        self.buttons.rejected.connect(self.reject)
        for part in PARTS:
            self.choices[part].toggled.connect(self._update)
            self.removers[part].clicked.connect(lambda _, part=part: self._remove(part))
        self._check()

    def _lay_out(self) -> None:
        purposes = {
            CORE: tr("Every tool needs these."),
            LEARNING: tr("Only to train a U-Net. It would train on: {}.").format(
                checks.accelerator()
            ),
            GPU: tr("Only to apply a U-Net faster, on an NVIDIA card."),
            CLUSTER: tr("Only to share a very large park out among other computers."),
        }
        table = widgets.QGridLayout()
        for row, part in enumerate(PARTS):
            cells = (
                self.choices[part],
                widgets.QLabel(purposes[part]),
                self.states[part],
                self.removers[part],
            )
            for column, cell in enumerate(cells):
                table.addWidget(cell, row, column)
        table.setColumnStretch(1, 1)
        table.setHorizontalSpacing(16)
        self.wheels.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        sources = QgsCollapsibleGroupBoxBasic(tr("Offline or other source"))
        form = widgets.QFormLayout(sources)
        form.addRow(tr("Folder of wheels"), self.wheels)
        form.addRow(tr("Other package index"), self.index)
        sources.setCollapsed(True)
        about = tr(
            "Landfuse needs some Python packages. They go into a folder of its own, so QGIS's are never "
            "changed. You see what would be downloaded before anything is installed."
        )
        layout = widgets.QVBoxLayout(self)
        layout.addWidget(widgets.QLabel(about, wordWrap=True))
        layout.addLayout(table)
        for widget in (sources, self.log, self.bar, self.buttons):
            layout.addWidget(widget)
        self.resize(780, 440)

    def _start(self, work: Callable[[Progress], Any], then: Callable[[Any], None]) -> None:
        def done(result: Any, error: str) -> None:
            self.job = None
            self._update()
            if error:
                self.log.appendPlainText(error)
            else:
                then(result)

        self.job = _Job(work, done)
        self.job.said.connect(self.log.appendPlainText)
        self.job.progressChanged.connect(self._show_progress)
        self.bar.setRange(0, 0)
        self._update()
        QgsApplication.taskManager().addTask(self.job)

    def _show_progress(self, percent: float) -> None:
        self.bar.setRange(0, 100)
        self.bar.setValue(round(percent))

    def _update(self) -> None:
        idle = self.job is None
        for part in PARTS:
            ready = part in self._found and checks.is_ready(part, self._found[part])
            possible = part is not GPU or checks.has_nvidia_card()
            state = (
                tr("Ready")
                if ready
                else tr("Does not work")
                if part.folder
                else tr("Not installed")
            )
            state = state if possible or part.folder else tr("No NVIDIA card")
            self.states[part].setText(f"<b>{state}</b>" if self._found else tr("Checking…"))
            self.choices[part].setEnabled(idle and possible)
            self.removers[part].setEnabled(idle and part.folder is not None)
        self.install.setEnabled(idle and any(box.isChecked() for box in self.choices.values()))
        self.copy.setEnabled(bool(self._found))
        self.stop.setEnabled(not idle)
        self.bar.setVisible(not idle)

    def _check(self) -> None:
        def show(found: dict[Part, list[checks.Loaded]]) -> None:
            self._found = found
            ready = checks.is_ready(CORE, found[CORE])
            for part in PARTS:
                self.choices[part].setChecked(part is CORE and not ready)
            self._update()
            self.log.appendPlainText(
                tr("Landfuse is ready. To try it, choose Raster > Landfuse > Open Sample Park.")
                if ready
                else tr("Press Install to get the core packages.")
            )

        self._start(
            lambda progress: {part: checks.try_loading(part, progress) for part in PARTS}, show
        )

    def _plan(self) -> None:
        folder = self.wheels.filePath()
        source = installer.Source(
            Path(folder) if folder else None, self.index.text().strip(), proxy_variables()
        )
        parts = [part for part in PARTS if self.choices[part].isChecked()]
        self.log.appendPlainText(tr("Working out what is needed…"))
        self._start(
            lambda progress: [installer.plan(part, source, progress) for part in parts],
            lambda plans: self._confirm(plans, source),
        )

    def _confirm(self, plans: list[installer.Plan], source: installer.Source) -> None:
        def install(progress: Progress) -> None:
            for number, plan in enumerate(plans):
                installer.install(
                    plan, source, progress.part(number / len(plans), (number + 1) / len(plans))
                )

        listing = "\n\n".join(plan.describe() for plan in plans)
        self._ask(f"{tr('Download and install these?')}\n\n{listing}", install)

    def _remove(self, part: Part) -> None:
        self._ask(tr("Remove “{}”?").format(tr(part.title)), lambda _: part.switch_to(None))

    def _ask(self, question: str, work: Callable[[Progress], None]) -> None:
        answers = widgets.QMessageBox.StandardButton
        self.question = widgets.QMessageBox(
            widgets.QMessageBox.Icon.Question,
            self.windowTitle(),
            question,
            answers.Yes | answers.No,
            self,
        )

        def answered(button: widgets.QAbstractButton) -> None:
            if self.question.standardButton(button) == answers.Yes:
                self._start(work, lambda _: self._check())

        self.question.buttonClicked.connect(answered)
        self.question.open()

    def _copy_report(self) -> None:
        text = checks.report(versions(), self._found)
        QgsApplication.clipboard().setText(text)
        self.log.appendPlainText(f"\n{text}\n{tr('This report is now on the clipboard.')}")
