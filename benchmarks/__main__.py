"""Run the named benchmarks, or all but the long one, dubai, and print one table."""

import argparse
import os
import platform
from pathlib import Path

from qgis.core import Qgis, QgsApplication

from .. import classFactory
from ..core.engine import thread_count
from . import (
    accuracy,
    advice,
    automatic,
    bands,
    classifiers,
    every_tool,
    features,
    lidar,
    scale,
    unet,
)
from .timing import Bench

BENCHMARKS = {
    "lidar": lidar.three_bands,
    "metrics": lidar.all_metrics,
    "ground": lidar.ground_filter,
    "forest": classifiers.forest,
    "svm": classifiers.svm,
    "indices": bands.indices,
    "stack": bands.stack,
    "texture": features.texture,
    "profiles": features.profiles,
    "segments": features.segments,
    "mnf": features.mnf,
    "unet": unet.prediction,
    "small": every_tool.small,
    "large": every_tool.large,
    "start": every_tool.start_up,
    "first": every_tool.first_run,
    "storage": scale.storage,
    "bands": scale.many_bands,
    "scale": scale.ten_times,
    "accuracy": accuracy.public_data,
    "automatic": automatic.public_data,
    "calibration": advice.calibration,
    "suggestions": advice.suggestions,
    "dubai": unet.dubai,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    parser.add_argument("--peers", type=Path, required=True, help="the environment that has R")
    parser.add_argument("--work", type=Path, required=True, help="where inputs are generated")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"choose from {', '.join(BENCHMARKS)}, not {', '.join(unknown)}")
    application = QgsApplication([], False)
    application.initQgis()
    plugin = classFactory(None)
    plugin.initProcessing()
    data = os.environ.get("LANDFUSE_TEST_DATA")
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.work, options.peers, Path(data) if data else None)
    print(f"QGIS {Qgis.version()}, {platform.machine()}, {thread_count()} threads\n")
    print("| Job | Landfuse | Peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in options.names or [name for name in BENCHMARKS if name != "dubai"]:
        BENCHMARKS[name](bench)
    plugin.unload()
    application.exitQgis()


main()
