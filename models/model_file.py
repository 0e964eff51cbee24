"""A model is one ONNX file with no code in it. `docs/model-format.md` describes it."""

import json
import re
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from ..core.classes import MAX_CLASSES, MAX_CODE, LandClass, Legend
from ..core.errors import LandfuseError
from ..core.labels.footprint import Footprint
from .deepness import Conventions, keys_for, read_keys
from .model_info import ModelInfo, TrainedBand
from .novelty import Familiar

FORMAT_VERSION = 2
_KEY = "landfuse"


@dataclass(frozen=True)
class Model:
    path: Path
    proto: onnx.ModelProto
    info: ModelInfo
    conventions: Conventions | None = None  # for a model from elsewhere


def save_model(proto: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    fields = asdict(info)
    stored = {"format_version": FORMAT_VERSION, **fields.pop("legend"), **fields}
    del proto.metadata_props[:]
    proto.metadata_props.add(key=_KEY, value=json.dumps(stored, allow_nan=False))
    for key, value in keys_for(info).items() if info.network else ():
        proto.metadata_props.add(key=key, value=value)
    path.write_bytes(proto.SerializeToString())


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise LandfuseError(f'There is no file "{path}". Choose a model that a Train tool saved.')
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
        if not proto.graph.node:
            raise DecodeError
    except DecodeError:
        raise damaged(path.name, "it is not an ONNX file, or it was cut short") from None
    if any(tensor.external_data for tensor in proto.graph.initializer):
        raise damaged(path.name, "its weights are in other files")
    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    if _KEY not in metadata and metadata.get("model_type", "").strip('"') != "Segmentor":
        raise damaged(path.name, "it does not say which bands it needs and which classes it gives")
    try:
        if _KEY not in metadata:
            return Model(path, proto, *read_keys(metadata, proto.graph))
        return Model(path, proto, _read_info(json.loads(metadata[_KEY]), path))
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
        zlib.error,
    ):
        raise damaged(path.name, "its description is damaged") from None


def damaged(name: str, reason: str) -> LandfuseError:
    return LandfuseError(
        f'"{name}" cannot be used as a model: {reason}. Choose the .onnx file that a Train '
        "tool saved, or train again."
    )


def _read_info(stored: dict[str, Any], path: Path) -> ModelInfo:
    if stored["format_version"] > FORMAT_VERSION:
        raise LandfuseError(
            f'"{path.name}" was made by a newer Landfuse (format {stored["format_version"]}, and '
            f"this one reads up to {FORMAT_VERSION}). Update the plugin."
        )
    classes = tuple(
        LandClass(int(c["code"]), str(c["name"]), c["colour"]) for c in stored["classes"]
    )
    bands = tuple(map(TrainedBand.restored, stored["bands"]))
    size = stored.get("pixel_size")
    info = ModelInfo(
        str(stored.get("method", "")),
        bands,
        Legend(classes, bool(stored.get("numbered_by_name")), stored.get("rest")),
        (float(size[0]), float(size[1])) if size and len(size) == 2 else None,
        int(stored.get("halo", 0)),
        dict(stored.get("settings", {})),
        dict(stored.get("validation", {})),
        list(stored.get("footprints", [])),
        int(stored.get("stride", 1)),
        float(stored.get("rescale", 1)),
        dict(stored.get("network", {})),
        dict(stored.get("familiar", {})),
        int(stored.get("smoothing", 1)),
        dict(stored.get("recipe", {})),
    )
    sound = (
        bands
        and 2 <= len(classes) == len(set(info.legend.codes)) <= MAX_CLASSES
        and all(abs(c.code) <= MAX_CODE and re.fullmatch("#[0-9a-f]{6}", c.colour) for c in classes)
        and all(0 < side < 1e6 for side in info.pixel_size or ())
        and info.smoothing in range(1, 100, 2)
        and 0 <= info.halo <= 1024
        and 1 <= info.stride <= 256
        and 0.25 <= info.rescale <= 16
        and info.legend.rest in (None, *info.legend.codes)
    )
    if not sound or not all(map(Footprint, info.footprints)):
        raise ValueError
    if info.familiar:
        Familiar.restored(info.familiar, len(bands))
    return info
