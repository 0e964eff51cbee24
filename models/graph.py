"""Building an ONNX graph that turns rows of band values into class probabilities."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

INPUT, OUTPUT = "bands", "probabilities"
IR_VERSION, OPSET, ML_DOMAIN, ML_OPSET = 8, 17, "ai.onnx.ml", 3


class Graph:
    """Call it to add an operator. An input is the name of an earlier result, or a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._real: type[np.floating] = np.float32

    @property
    def last(self) -> str:
        return self._nodes[-1].output[0]

    @contextmanager
    def precision(self, value: str, real: type[np.floating]) -> Iterator[str]:
        """Compute the block, from `value`, in this type. Its last result is float32 again."""
        self._real = real
        yield self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(real)))
        self._real = np.float32
        self("Cast", self.last, to=onnx.TensorProto.FLOAT)

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operator.lower()}_{len(self._nodes)}"
        arrays = {
            k: attributes.pop(k) for k, v in [*attributes.items()] if isinstance(v, np.ndarray)
        }
        node = helper.make_node(operator, names, [result], **attributes)
        # onnx's own helper checks the type of each item, which takes seconds for a forest.
        for key, array in arrays.items():
            kind = {"f": "floats", "S": "strings"}.get(array.dtype.kind, "ints")
            node.attribute.add(name=key, type=kind.upper(), **{kind: array.tolist()})
        self._nodes.append(node)
        return result

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else self._real)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def include(self, other: onnx.GraphProto, value: str) -> None:
        """Add another graph's operators, the first of which reads `value`."""
        other.node[0].input[0] = value
        self._nodes += other.node
        self._constants += other.initializer

    def model(self, bands: int, classes: int, images: bool = False) -> onnx.ModelProto:
        """Return the model, whose output is the result of the last operator."""
        self._nodes[-1].output[0] = OUTPUT
        first, *last = ["images", "rows", "columns"] if images else ["pixels"]
        graph = helper.make_graph(
            self._nodes,
            "landfuse",
            [helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, [first, bands, *last])],
            [
                helper.make_tensor_value_info(
                    OUTPUT, onnx.TensorProto.FLOAT, [first, classes, *last]
                )
            ],
            self._constants,
        )
        return as_model(graph)


def as_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(ML_DOMAIN, ML_OPSET)]
    return helper.make_model(
        graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="landfuse"
    )
