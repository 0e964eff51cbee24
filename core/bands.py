"""A band's identity, which travels with it from tool to tool."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .errors import LandfuseError, listed

NamedBy = Literal["file", "colour", "layer", "position"]


@dataclass(frozen=True)
class Band:
    """One layer of values. They are physical ones: any scale and offset is applied on reading."""

    name: str
    # Where the name came from. One made up from the layer's name or the band's position says
    # nothing of the content, and a colour tag is often just a format's default.
    named_by: NamedBy = "file"
    role: str = ""  # "red", "nir" and so on, where the name does not say; or "lidar" or "index"
    wavelength: float | None = None  # nanometres
    date: str = ""
    categorical: bool = False  # codes, which must never be averaged

    @property
    def derived(self) -> bool:
        """Whether Landfuse computed it, so that it is certainly not reflected light."""
        return self.role in ("lidar", "index")

    @property
    def nameless(self) -> bool:
        return self.named_by in ("layer", "position")


def computed_from(sources: Iterable[Band]) -> str:
    """Return the role of a band that is computed from these."""
    return "lidar" if all(band.role == "lidar" for band in sources) else "index"


def tidy(text: str) -> str:
    """Return typed text without stray or invisible spaces, and with accents in one form."""
    visible = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text))
    return " ".join(visible.split())


def name_key(text: str) -> str:
    """Return the form in which two names of bands or of classes are compared."""
    return tidy(text).casefold()


def distinct(bands: Iterable[Band]) -> tuple[Band, ...]:
    """Number repeated names in order: red, red_2, red_3."""
    bands = list(bands)
    given = {name_key(band.name) for band in bands}
    taken: set[str] = set()
    for at, band in enumerate(bands):
        name, count = band.name, 1
        while name_key(name) in taken or (count > 1 and name_key(name) in given):
            count += 1
            name = f"{band.name}_{count}"
        taken.add(name_key(name))
        bands[at] = replace(band, name=name)
    return tuple(bands)


def choose_bands(bands: Sequence[Band], choice: str, owner: str) -> list[int]:
    """Return the positions of a typed list of names, numbers and ranges: "red, 5, 7-9"."""
    names = {name_key(band.name): at for at, band in enumerate(bands)}
    chosen = []
    for word in filter(None, (name_key(word).strip("\"'") for word in re.split("[,;\n]", choice))):
        span = re.fullmatch(r"(\d{1,6})(?: ?[-–] ?(\d{1,6}))?", word)
        if word in names:
            chosen.append(names[word])
        elif span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(bands):
            chosen.extend(range(int(span[1]) - 1, int(span[2] or span[1])))
        else:
            raise LandfuseError(
                f'There is no band "{word}" in {owner}. Choose from '
                f"{listed(band.name for band in bands)}, or from the numbers 1 to {len(bands)}."
            )
    return list(dict.fromkeys(chosen)) or list(range(len(bands)))
