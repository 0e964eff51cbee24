"""Runs inside the QGIS desktop for `test_desktop.py`. Each step waits until its condition holds."""

import json
import os
import traceback
from pathlib import Path

import processing
from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QTimer, QUrl
from qgis.PyQt.QtWidgets import QDialog
from qgis.utils import iface, unloadPlugin

from landfuse.algorithms.options import scheduler


def steps(seen):
    def entries():
        return [
            action.menu() for action in iface.rasterMenu().actions() if action.text() == "Landfuse"
        ]

    def dialog(title):
        return next(
            d
            for d in QgsApplication.allWidgets()
            if isinstance(d, QDialog) and title.lower() in d.windowTitle().lower()
        )

    actions = {action.text(): action for action in entries()[0].actions()}
    actions["Set Up…"].trigger()
    setup = dialog("Set Up Landfuse")
    yield lambda: setup.job is None
    seen["states"] = [label.text() for label in setup.states.values()]
    setup.copy.click()
    seen["report"] = QgsApplication.clipboard().text()
    actions["Open Sample Park"].trigger()
    yield lambda: QgsProject.instance().count() == 3
    layers = QgsProject.instance().mapLayers().values()
    seen["layers"] = {layer.name(): layer.renderer().type() for layer in layers}
    actions["Make a Map…"].trigger()
    dialog("Map land cover").runButton().click()
    yield lambda: QgsProject.instance().mapLayersByName("Land-cover map")
    seen["legend"] = [
        c.label
        for c in QgsProject.instance().mapLayersByName("Land-cover map")[0].renderer().classes()
    ]
    drawn = QgsProject.instance().layerTreeRoot().layerOrder()
    seen["top"] = [(layer.name(), layer.renderer().type()) for layer in drawn[:2]]
    mapped = {"INPUT": drawn[0].id()}
    sampling = processing.createAlgorithmDialog("landfuse:validationsample", mapped)
    sampling.runButton().click()
    yield lambda: QgsProject.instance().mapLayersByName("Validation sample")
    (sample,) = QgsProject.instance().mapLayersByName("Validation sample")
    seen["saved in"] = Path(sample.source()).parent.name
    seen["widget"] = sample.editorWidgetSetup(sample.fields().lookupField("class")).type()
    address = QgsApplication.processingRegistry().algorithmById("landfuse:classify").helpUrl()
    seen["page"] = Path(QUrl(address).toLocalFile()).read_text(encoding="utf-8")
    actions["Help"].trigger()
    seen["help"] = dialog("Landfuse Help").browser.toPlainText()
    option = ProcessingConfig.settings["LANDFUSE_SCHEDULER"]
    seen["scheduler"] = [option.group, scheduler()]
    option.setValue("tcp://127.0.0.1:1")
    option.save()
    seen["scheduler"].append(scheduler())
    unloadPlugin("landfuse")
    seen["left"] = len(entries()) + bool(
        QgsApplication.processingRegistry().providerById("landfuse")
    )


def tick():
    timer.stop()
    try:
        if state["until"]():
            state["until"] = next(walk)
        return timer.start(100)
    except StopIteration:
        pass
    except BaseException:
        seen["error"] = traceback.format_exc()
    Path(os.environ["SEEN"]).write_text(json.dumps(seen))
    os._exit(0)


seen, state = {}, {"until": lambda: True}
walk = steps(seen)
timer = QTimer(iface.mainWindow())
timer.timeout.connect(tick)
timer.start(100)
