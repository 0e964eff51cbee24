"""Class probabilities from a model that takes only tiles of one size."""

import numpy as np

from ..core.grid import Window
from ..core.raster import Raster, no_data
from .deepness import Conventions
from .image_scores import averaged, class_bands
from .model_info import ModelInfo
from .runtime import Network


class TileScores(Raster):
    """The model's tiles lie on one lattice over the raster, and each gives only its middle."""

    def __init__(
        self, source: Raster, info: ModelInfo, rules: Conventions, network: Network, flips: bool
    ) -> None:
        self.name, self.grid, self.sources = source.name, source.grid, [source]
        self.bands, self._rules, self._network = class_bands(info.legend), rules, network
        self._halo, self._flips = info.halo, flips
        noise = np.random.default_rng(0).uniform(0, 255, (len(info.bands), rules.tile, rules.tile))
        answer = network.run(rules.feed(noise.astype(np.float32)))
        self._gives_logits = bool(answer.min() < -1e-3 or answer.max() > 1.001)

    @property
    def tile_scale(self) -> int:
        return 3 if self.depth <= 16 else 1

    def compute(self, window: Window) -> np.ndarray:
        core = self._rules.tile - 2 * self._halo
        result = no_data(len(self.bands), window)
        for middle in window.lattice(core):
            tile, wanted = middle.grow(self._halo), middle.clip(window)
            values = self.sources[0].read(tile)
            filled = ~np.isnan(values[:, *wanted.within(tile)]).all(axis=0)
            if filled.any():
                scores = averaged(self._network, self._rules.feed(values), self._flips)[0]
                scores = self._rules.probabilities(
                    scores[:, *wanted.within(tile)], self._gives_logits
                )
                np.copyto(result[:, *wanted.within(window)], scores, where=filled)
        return result
