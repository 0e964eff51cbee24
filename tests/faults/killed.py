"""Runs each job given as JSON in a child that is killed when its first output is about to appear."""

import json
import os
import signal
import sys
from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback

import landfuse
import landfuse.models.auto.mapping  # loaded once, and not in every child

application = QgsApplication([], False)
application.initQgis()
plugin = landfuse.classFactory(None)
plugin.initProcessing()
Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
for tool, parameters in json.loads(sys.argv[1]):
    if not (child := os.fork()):
        algorithm = application.processingRegistry().createAlgorithmById(f"landfuse:{tool}")
        algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback())
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
os._exit(0)
