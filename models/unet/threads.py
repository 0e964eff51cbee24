"""Using fewer threads while other programs hold the cores.

Threads wait for each other many times in a step. If one of them has to wait for a core too, a step
takes five to fifty times as long as on one thread.
"""

import time

import torch

_MUCH_SLOWER = 2  # so that chance does not change the count, and with it a seed's result
_ROUNDS = 6


def choose_threads(most: int, precision: torch.dtype) -> None:
    """Use the most threads, of all, half, a quarter and so on, that are not much slower than fewer."""
    counts = [most >> halvings for halvings in range(most.bit_length())]
    seconds = [_seconds(count, precision) for count in counts]
    enough = _MUCH_SLOWER * min(seconds)
    torch.set_num_threads(next(c for c, s in zip(counts, seconds, strict=True) if s <= enough))


def _seconds(threads: int, precision: torch.dtype) -> float:
    """Time a typical layer. It draws no random numbers, which would change what is trained."""
    torch.set_num_threads(threads)
    images = torch.ones(16, 32, 16, 16, dtype=precision).to(memory_format=torch.channels_last)
    filters = torch.ones(32, 32, 3, 3, dtype=precision, requires_grad=True)
    times = []
    for _ in range(_ROUNDS + 1):
        times.append(time.perf_counter())
        torch.conv2d(images, filters, padding=1).relu().sum().backward()
    return time.perf_counter() - times[1]  # the first round compiles
