"""The Muon optimiser for convolutions, which `torch.optim.Muon` does not take.

A layer's gradient is nearly all along a few directions. Muon steps as far along the faint ones.
"""

from typing import Any

import torch

_MOMENTUM, _ROUNDS = 0.9, 4
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # of odd powers: it takes any singular value towards 1
_ADAMW_STEP = 0.2  # its usual root mean square, at a rate of 1
_NARROWEST = 16


def orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """Return the matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    a, b, c = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.AdamW):
    """Biases, and the thin layers at a network's two ends, are left to AdamW."""

    def __init__(
        self, groups: list[dict[str, Any]], rate: float, decay: float, precision: torch.dtype
    ) -> None:
        super().__init__(groups, rate, weight_decay=decay, foreach=True)
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                wide = weight.ndim == 4 and min(weight.shape[:2]) >= _NARROWEST
                if wide and weight.grad is not None:
                    self._move(weight, group["lr"], group["weight_decay"])
                    weight.grad = None
        super().step()

    def _move(self, weight: torch.Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a count in every state that it restores
            state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        ahead = weight.grad.lerp_(state["momentum"], _MOMENTUM).permute(0, 2, 3, 1)
        matrix = orthogonal(ahead.flatten(1).to(self._precision))
        size = rate * _ADAMW_STEP * max(matrix.shape) ** 0.5
        move = matrix.reshape(ahead.shape).permute(0, 3, 1, 2)
        weight.mul_(1 - rate * decay).sub_(move, alpha=size)
