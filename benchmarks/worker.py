"""Test the U-Net's training on a device, and time it beside the plain recipe.

`python dev test-device cuda` runs it, in a Python that needs only torch, timm, numpy and onnx.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..models.unet.fit import Trainer
from ..models.unet.job import Job, Recipe

_BANDS, _CLASSES, _SIDE = 9, 6, 1024
_PLAIN = Recipe("plain", chip=128, batch=16, optimiser="sgd", augment=("flip", "rotate", "scale"))


def write_noise(folder: Path) -> None:
    """One fully labelled chip. What it shows does not change the pace."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, _CLASSES, (_SIDE, _SIDE), np.int16)
    labels[:, -128:] += _CLASSES
    labels.tofile(folder / "labels.bin")
    rng.normal(size=(_SIDE, _SIDE, _BANDS)).astype(np.float16).tofile(folder / "values.bin")
    rows, columns = rng.integers(0, _SIDE, (2, 5000))
    anchors = np.c_[0 * rows, rows, columns, labels[rows, columns]]
    np.savez(folder / "index.npz", chips=[[0, _SIDE, _SIDE]], anchors=anchors, weights=rows * 0 + 1)


class Eager(Trainer):
    """The same loop with no mixed precision and no channels-last layout."""

    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(replace(job, recipe=replace(job.recipe, mixed_precision=False)), folder)
        for weight in self.network.parameters():
            weight.data = weight.data.contiguous()

    def _scores(self, images: Any) -> Any:
        return self.network(images.contiguous())


def pace(
    kind: type[Trainer], recipe: Recipe, folder: Path, device: str, seconds: float
) -> tuple[str, float]:
    """Return the network that was trained, and its chips per second, scoring included."""
    threads = os.cpu_count() or 1
    job = Job(recipe, _CLASSES, _BANDS, [], [None] * _BANDS, seconds / 60, device, threads)
    with contextlib.redirect_stdout(io.StringIO()):
        trainer = kind(job, folder)
        trainer.run()
    chips = trainer.schedule.step * trainer.batch
    return trainer.job.recipe.network, chips / trainer.schedule.seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python dev test-device")
    parser.add_argument("device", choices=["cuda", "mps", "cpu"])
    parser.add_argument("--seconds", type=float, default=30, help="for each timing")
    options = parser.parse_args()
    checks = [sys.executable, str(Path(__file__).parents[1] / "tests/unet/inside_torch.py")]
    environment = {**os.environ, "LANDFUSE_TEST_DEVICE": options.device}
    if status := subprocess.run(checks, env=environment, check=False).returncode:
        sys.exit(status)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_noise(folder)
        pace(Eager, _PLAIN, folder, options.device, options.seconds / 10)  # wakes the device
        _, eager = pace(Eager, _PLAIN, folder, options.device, options.seconds)
        print("\n| Network | Chips of 128 px a second | Ratio |\n|---|---|---|")
        print(f"| plain, eager float32 | {eager:.0f} | |")
        for recipe in (_PLAIN, Recipe(chip=128)):
            name, ours = pace(Trainer, recipe, folder, options.device, options.seconds)
            print(f"| {name}, Landfuse | {ours:.0f} | {ours / eager:.2f}× |")


if __name__ == "__main__":
    main()
