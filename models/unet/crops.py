"""Batches cut from the chips, and augmented, on the device that trains.

Every geometric change is one map from a crop's pixels to the chip's, so values and labels are
fetched in a single step and cannot drift apart.
"""

import math
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from .job import SPARSE, Job

_BRIGHTNESS, _COLOUR, _CONTRAST = 0.25, 0.08, 0.3  # spreads of the log of a factor
_SHEAR, _SKEW, _ELASTIC = 0.25, 0.15, 0.025
_HOLES = (5, 24)  # pixels across
_UNWARPED = 0.25  # the share of crops that keep their pixels as they are


class Crops:
    def __init__(self, job: Job, folder: Path, device: torch.device) -> None:
        self._job, self._device = job, device
        with np.load(folder / "index.npz") as index:
            self._chips, anchors, weights = index["chips"], index["anchors"], index["weights"]
        # Copy-on-write, which torch accepts, and which still reads only what is used.
        values = torch.from_numpy(np.memmap(folder / "values.bin", np.float16, "c"))
        labels = torch.from_numpy(np.memmap(folder / "labels.bin", np.int16, "c"))
        if device.type == "cuda" and values.nbytes < torch.cuda.mem_get_info()[0] / 3:
            values, labels = values.to(device), labels.to(device)
        self._values, self._labels = values.view(-1, job.channels), labels
        training = anchors[:, 3] < job.classes
        self._anchors, self._held_out = anchors[training], anchors[~training]
        chances = weights[training].astype(float)
        self._sparse = weights.sum() < SPARSE * len(labels)
        if job.recipe.balance:
            chances /= np.bincount(self._anchors[:, 3], chances)[self._anchors[:, 3]]
        self._cumulative = np.cumsum(chances / chances.sum())
        self._is_colour = np.array([black is not None for black in job.black])
        self._black = np.array([black or 0 for black in job.black])

    def training(self, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Return crops that each hold a labelled pixel, and their classes, with -1 for none."""
        size, augment = self._job.recipe.chip, self._job.recipe.augment
        drawn = np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])
        anchors = self._anchors[drawn]
        room = self._chips[anchors[:, 0], 1:]
        collage = "collage" in augment and self._sparse
        middles = anchors[:, 1:3]
        if not collage:
            middles = middles + rng.integers(-size // 3, size // 3 + 1, (count, 2))
            half = np.minimum(size, room) // 2
            middles = np.clip(middles, half, room - half)
        steps = torch.arange(size, device=self._values.device) - (size - 1) / 2
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="ij")).view(1, 2, -1)
        if "skew" in augment:
            tilt = self._tensor(rng.uniform(-_SKEW, _SKEW, (count, 1, 2)) * 2 / size)
            offsets = offsets / (1 + tilt @ offsets)
        if "elastic" in augment:
            coarse = self._tensor(rng.normal(0, _ELASTIC * size, (count, 2, 5, 5)))
            offsets = offsets + functional.interpolate(coarse, size, mode="bicubic").flatten(2)
        matrices = self._tensor(np.array([self._matrix(rng) for _ in range(count)]))
        values, labels = self._fetch(
            anchors[:, 0], matrices @ offsets + self._tensor(middles)[..., None]
        )
        if collage:
            values, labels = self._collage(values, labels, rng)
        elif "collage" in augment and not self._job.recipe.network.startswith("resnet"):
            # A quarter from another crop, or a network with no past learns each scene's look.
            rows, cols = (slice(at, at + size // 2) for at in rng.integers(size // 2, size=2))
            for array in (values, labels):
                array[..., rows, cols] = array[..., rows, cols].roll(1, 0)
        gain, shift = (v.to(self._device)[..., None, None] for v in self._light(count, rng))
        return torch.addcmul(shift, values, gain), labels.masked_fill(
            labels >= self._job.classes, -1
        )

    def _collage(
        self, values: torch.Tensor, labels: torch.Tensor, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Show other crops through random holes whose edges run across the labelled middle.

        Small polygons lie well inside things, so from them alone a network never learns where one
        cover ends and the next begins, and draws blobs.
        """
        count, size = len(values), self._job.recipe.chip
        mixed, mixed_labels = values, labels
        for turn in (1, 2):
            cells = max(round(size / rng.uniform(*_HOLES)), 2)
            coarse = self._tensor(rng.normal(size=(count, 1, cells, cells))).to(self._device)
            field = functional.interpolate(coarse, size, mode="bilinear")
            near = size // 2 + rng.integers(-3, 4, 2)
            hole = field > field[..., near[0], near[1], None, None] + 0.3 * (turn - 1)
            hole[: round(count * _UNWARPED)] = False
            mixed = torch.where(hole, values.roll(turn, 0), mixed)
            mixed_labels = torch.where(hole[:, 0], labels.roll(turn, 0), mixed_labels)
        return mixed.contiguous(memory_format=torch.channels_last), mixed_labels

    def held_out_windows(self, most: int) -> np.ndarray:
        """Return the (chip, row, column) of up to `most` windows that do not overlap."""
        size, rng = self._job.recipe.chip, np.random.default_rng(0)
        windows, member = np.unique(
            self._held_out[:, :3] // (1, size, size), axis=0, return_inverse=True
        )
        member = member.ravel()
        # First a few for every class, then the rest at random.
        rank = rng.random(len(windows))
        for label in np.unique(self._held_out[:, 3]):
            rank[rng.choice(member[self._held_out[:, 3] == label], 3)] -= 1
        return windows[np.argsort(rank)[:most]] * (1, size, size)

    def held_out(self, windows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the windows as they are, with the classes of their held-out pixels."""
        steps = torch.arange(self._job.recipe.chip, device=self._values.device) + 0.5
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="ij")).view(1, 2, -1)
        values, labels = self._fetch(
            windows[:, 0], offsets + self._tensor(windows[:, 1:])[..., None]
        )
        return values, (labels - self._job.classes).clamp(min=-1)

    def _matrix(self, rng: np.random.Generator) -> np.ndarray:
        recipe, matrix = self._job.recipe, np.eye(2)
        if "flip" in recipe.augment:
            matrix *= rng.choice([-1, 1], 2)
        if "turn" in recipe.augment:
            matrix = matrix @ np.linalg.matrix_power([[0, -1], [1, 0]], rng.integers(4))
        if rng.random() < _UNWARPED:
            return matrix
        if "rotate" in recipe.augment:
            angle = math.radians(rng.uniform(-recipe.max_rotation, recipe.max_rotation))
            matrix = matrix @ [
                [math.cos(angle), -math.sin(angle)],
                [math.sin(angle), math.cos(angle)],
            ]
        if "scale" in recipe.augment:
            matrix /= rng.uniform(1 - recipe.max_scale, 1 + recipe.max_scale)
        if "shear" in recipe.augment:
            matrix = matrix @ [[1, rng.uniform(-_SHEAR, _SHEAR)], [0, 1]]
        return matrix

    def _light(self, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a gain and a shift for each channel: other light, in which heights stay the same."""
        augment, shape = self._job.recipe.augment, (count, self._job.channels)
        light = rng.uniform(-_BRIGHTNESS, _BRIGHTNESS, (count, 1)) * ("brightness" in augment)
        light = light + rng.uniform(-_COLOUR, _COLOUR, shape) * ("colour" in augment)
        haze = rng.uniform(-_CONTRAST, _CONTRAST, (count, 1)) * ("colour" in augment)
        gain, contrast = np.exp(light * self._is_colour), np.exp(haze * self._is_colour)
        return self._tensor(gain * contrast), self._tensor((1 - gain) * self._black)

    def _fetch(self, chips: np.ndarray, places: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return what lies at (crop, row and column, pixel). Beyond a chip is its unlabelled mirror."""
        size = self._job.recipe.chip
        table = torch.from_numpy(self._chips[chips]).to(places.device)[..., None]
        first, limits = table[:, 0], table[:, 1:].float()
        mirrored = limits - (limits - places.abs()).abs()
        inside = ((places >= 0) & (places < limits)).all(dim=1)
        row, col = torch.minimum(mirrored, limits - 1).clamp(min=0).long().unbind(1)
        at = (first + row * table[:, 2] + col).flatten()
        values = self._values.index_select(0, at).to(self._device).float()
        labels = self._labels.index_select(0, at).long().masked_fill(~inside.flatten(), -1)
        # Channels come last in memory, which is the layout that convolutions run fastest in.
        images = values.view(-1, size, size, self._job.channels).permute(0, 3, 1, 2)
        return images, labels.to(self._device).view(-1, size, size)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self._values.device)
