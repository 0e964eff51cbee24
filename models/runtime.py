"""Running a model's graph with ONNX Runtime."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native

from .model_file import damaged

_CUDA = "CUDAExecutionProvider"
_BATCH_VALUES = 200_000  # in a graph's widest step, so that it stays in the processor's cache
_FAILURES = (
    *(native.Fail, native.InvalidArgument, native.InvalidGraph, native.InvalidProtobuf),
    *(native.NotImplemented, native.RuntimeException),
)


class Network:
    """A loaded graph. Any number of threads may run it at once."""

    def __init__(
        self,
        proto: onnx.ModelProto,
        name: str,
        classes: int,
        widest: int = 1,
        threads: int = 1,
        gpu: bool = False,
    ) -> None:
        """`threads` share each run. With `gpu`, CUDA is used if it loads: `on_gpu` tells."""
        self._arguments = proto, name, classes, widest, threads, gpu
        self._name, self._classes = name, classes
        # A run that has every thread gains nothing from a second beside it, which would need memory.
        self._turn: AbstractContextManager[Any] = threading.Lock() if threads > 1 else nullcontext()
        self._batch = int(np.clip(_BATCH_VALUES // widest // 64 * 64, 128, 4096))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # With tiles of several sizes, a plan for each would only hold memory.
        options.enable_mem_pattern = False
        providers: list[Any] = ["CPUExecutionProvider"]
        if gpu and _CUDA in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()
            providers.insert(0, (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}))
        with self._refusing():
            self._graph = onnxruntime.InferenceSession(
                proto.SerializeToString(), options, providers
            )
        # CUDA is listed as available even where its libraries do not load.
        self.on_gpu = _CUDA in self._graph.get_providers()
        self._input = self._graph.get_inputs()[0].name

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Another process loads the graph for itself."""
        return Network, self._arguments

    def run(self, batch: np.ndarray) -> np.ndarray:
        """Return probabilities, with classes on the second axis in place of the bands."""
        with self._refusing(), self._turn:
            result = self._graph.run(None, {self._input: np.ascontiguousarray(batch)})[0]
        if np.shape(result) != (len(batch), self._classes, *batch.shape[2:]):
            raise damaged(self._name, "its answers do not fit the classes that it lists")
        return result

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Return (class, pixel) probabilities for (band, pixel) values."""
        result = np.empty((self._classes, values.shape[1]), np.float32)
        for first in range(0, values.shape[1], self._batch):
            batch = slice(first, first + self._batch)
            result[:, batch] = self.run(values[:, batch].T).T
        return result

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (*_FAILURES, ValueError) as error:
            if "allocate" in str(error).casefold() or "bad_alloc" in str(error):
                raise MemoryError from None
            raise damaged(self._name, f"ONNX Runtime refused it ({str(error)[:200]})") from None
