"""Timing a tool as the toolbox runs it, and printing it beside its peers."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)


@dataclass(frozen=True)
class Bench:
    work: Path
    peers: Path
    data: Path | None  # the public test data, where it is at hand


def tool(name: str, **parameters: Any) -> dict[str, Any]:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"landfuse:{name}")
    plain = {key: _plain(value) for key, value in parameters.items()}
    return algorithm.run(plain, QgsProcessingContext(), QgsProcessingFeedback(False), {}, False)[0]


def figures(bench: Bench, name: str, **parameters: Any) -> dict[str, Any]:
    """Run a tool that writes a report, and return the report's JSON."""
    data = bench.work / "report.json"
    tool(name, OUTPUT=bench.work / "report.html", OUTPUT_JSON=data, **parameters)
    return json.loads(data.read_text(encoding="utf-8"))


def as_workflow(name: str, **parameters: Any) -> None:
    """Run a tool as the one step of a Graphical Modeler workflow."""
    step, workflow = (
        QgsProcessingModelChildAlgorithm(f"landfuse:{name}"),
        QgsProcessingModelAlgorithm(),
    )
    step.setChildId("step")
    outputs = {item.name() for item in step.algorithm().destinationParameterDefinitions()} & set(
        parameters
    )
    for key in set(parameters) - outputs:
        source = QgsProcessingModelChildParameterSource.fromStaticValue(_plain(parameters[key]))
        step.addParameterSources(key, [source])
    step.setModelOutputs({key: _output(key) for key in outputs})
    workflow.addChildAlgorithm(step)
    workflow.updateDestinationParameters()
    paths = {
        item.name(): str(parameters[item.description()])
        for item in workflow.destinationParameterDefinitions()
    }
    workflow.run(paths, QgsProcessingContext(), QgsProcessingFeedback(False), {}, False)


def _output(name: str) -> QgsProcessingModelOutput:
    output = QgsProcessingModelOutput(name, name)
    output.setChildId("step")
    output.setChildOutputName(name)
    return output


def process_words(name: str, parameters: Mapping[str, Any]) -> list[str]:
    pairs = (
        f"{key}={item}"
        for key, value in parameters.items()
        for item in (value if isinstance(value, list) else [value])
    )
    return ["qgis_process", "run", f"landfuse:{name}", "--", *pairs]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def command(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def peak_memory(*words: str | Path) -> tuple[float, int]:
    """Return the seconds that a command takes, and the most bytes that it holds."""
    # Through a small Python: a child starts with its parent's peak, and this process is large.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True)\n"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    printed = command(sys.executable, "-c", measure, *words)
    return time.perf_counter() - start, int(printed.split()[-1]) * (
        1 if sys.platform == "darwin" else 1024
    )


def seconds(job: Callable[[], object], budget: float = 30) -> float:
    """Return the best of up to three runs, so that kernels are compiled and files are cached."""
    times: list[float] = []
    while not times or (len(times) < 3 and sum(times) < budget):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def show(job: str, ours: float, peers: Mapping[str, float], targets: Mapping[str, float]) -> None:
    """Print a row for each peer. The target "fastest" applies to whichever peer that is."""
    lead = f"| {job} | {ours:.2f} s |"
    for name, theirs in peers.items():
        target = targets.get(
            name, targets.get("fastest") if theirs == min(peers.values()) else None
        )
        verdict = f"{target:g}× {'met' if theirs / ours >= target else 'missed'}" if target else ""
        print(f"{lead} {name} | {theirs:.2f} s | {theirs / ours:.2f}× | {verdict} |", flush=True)
        lead = "| | |"


def limit(work: str, took: float) -> None:
    """Print, under a job, the time of the part of it that no program could leave out."""
    print(f"| | | {work} | {took:.2f} s | | the limit |", flush=True)


def table(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}", flush=True)


def skip(job: str, reason: str) -> None:
    print(f"| {job} | skipped: {reason} | | | | |", flush=True)
