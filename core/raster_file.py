"""Reading a raster file as named bands, with every form of no data turned into NaN."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from osgeo import gdal

from .errors import LandfuseError
from .gdal_errors import gdal_errors
from .grid import PIXEL_UNITS, Grid, Window
from .per_thread import PerThread
from .raster import MAX_BANDS, Raster, probe_windows
from .raster_tags import read_bands, read_legend, read_notes
from .sources import RasterSource, web_map_error

_ABSURD = 1e18  # no measurement is this large: such values are fillers, declared or not
_KEPT_BYTES = 24_000_000  # by each thread, of a tiled file
_WEB_DRIVERS = ("WMS", "WMTS")


class RasterFile(Raster):
    """A raster that GDAL reads. Each thread keeps its own handle on it."""

    def __init__(self, source: RasterSource) -> None:
        self.name, self._source = source.name, source
        self._local = PerThread()
        with self._reading():
            dataset = self._dataset()
            self._refuse_unusable(dataset)
            self.files: list[str] = dataset.GetFileList() or []
            transform = dataset.GetGeoTransform()
            self.grid = Grid(
                dataset.RasterXSize,
                dataset.RasterYSize,
                PIXEL_UNITS if transform == (0, 1, 0, 0, 0, 1) else transform,
                source.crs or dataset.GetProjection(),
            )
            # A file that was cut short lacks its end.
            dataset.ReadRaster(self.grid.width - 1, self.grid.height - 1, 1, 1)
            numbers = range(1, dataset.RasterCount + 1)
            self._alpha = next((n for n in numbers[1:] if self._is_mask(dataset, n)), None)
            self._numbers = [n for n in numbers if n != self._alpha]
            self.bands = read_bands(dataset, self._numbers)
            self.legend, self.notes = read_legend(dataset), read_notes(dataset)
            # A virtual raster calls itself tiled whatever its files are.
            virtual = dataset.GetDriver().ShortName == "VRT" and len(self.files) > 1
            first = (
                gdal.Open(self.files[1])
                if virtual and gdal.IdentifyDriver(self.files[1])
                else dataset
            )
            self._tiled = first.GetRasterBand(1).GetBlockSize()[0] < first.RasterXSize
            self.plots = self._stored_plots()
            self._learn_no_data({n: dataset.GetRasterBand(n) for n in self._numbers})
        # Windows cannot replace a file that is held open.
        self._local = PerThread()

    def position_of(self, number: int) -> int:
        """Return the position among `bands` of the band that QGIS shows with this number."""
        if number not in self._numbers:
            raise LandfuseError(f'"{self.name}" has no data band number {number}. Choose another.')
        return self._numbers.index(number)

    def select(self, positions: Sequence[int]) -> "RasterFile":
        some = copy.copy(self)
        some.bands = tuple(self.bands[at] for at in positions)
        some._numbers = [self._numbers[at] for at in positions]
        return some

    def compute(self, window: Window) -> np.ndarray:
        area = (window.col, window.row, window.width, window.height)
        values = np.empty((len(self._numbers), *window.shape), np.float32)
        with self._reading():
            dataset = self._ready_for(window, values.nbytes)
            dataset.ReadAsArray(*area, buf_obj=values, band_list=self._numbers)
            hidden = np.zeros(window.shape, bool)
            if self._alpha:
                hidden |= dataset.GetRasterBand(self._alpha).ReadAsArray(*area) == 0
            if self._has_mask:
                hidden |= dataset.GetRasterBand(1).GetMaskBand().ReadAsArray(*area) == 0
            if self._photo_bands:
                photo = dataset.ReadAsArray(*area, band_list=self._photo_bands)
                hidden |= (photo == self._photo_no_data).all(axis=0)
        for band, number in zip(values, self._numbers, strict=True):
            self._clean(band, number)
        if hidden.any():
            np.copyto(values, np.nan, where=hidden)
        return values

    def _stored_plots(self) -> list[Window]:
        """Return the plots that Landfuse wrote, unless the file has since been put on another grid."""
        stored, grid = self.notes.get("plots"), self.grid
        if not isinstance(stored, dict) or stored.get("grid") != [
            grid.width,
            grid.height,
            *grid.transform,
        ]:
            return []
        return [Window(*window) for window in stored["windows"]]

    def _clean(self, band: np.ndarray, number: int) -> None:
        for low, high in self._no_data[number]:
            np.copyto(band, np.nan, where=band == low if low == high else _in(band, low, high))
        if self._is_float[number]:
            np.copyto(band, np.nan, where=np.abs(band) >= _ABSURD)
        scale, offset = self._scaling[number]
        if (scale, offset) != (1, 0):
            # In whole steps of the scale, so that 1000 × 0.0001 − 0.1 is exactly 0.
            band += np.float32(offset / scale)
            band *= np.float32(scale)

    def _learn_no_data(self, bands: dict[int, gdal.Band]) -> None:
        declared = {
            n: None if n in self._source.ignored_no_data else band.GetNoDataValue()
            for n, band in bands.items()
        }
        # In an 8-bit photograph, 0 and 255 are also a black shadow or a saturated channel.
        # Only a pixel with that value in every band is empty.
        self._photo_no_data = next(iter(declared.values()))
        is_photo = (
            3 <= len(bands) <= 5
            and all(band.DataType == gdal.GDT_Byte for band in bands.values())
            and set(declared.values()) in ({0}, {255})
        )
        self._photo_bands = list(bands) if is_photo else []
        self._no_data = {n: list(self._source.extra_no_data.get(n, ())) for n in bands}
        for number, value in declared.items():
            if value is not None and abs(value) < _ABSURD and not is_photo:
                self._no_data[number].append((value, value))
        self._is_float = {
            n: band.DataType not in (gdal.GDT_Byte, gdal.GDT_UInt16, gdal.GDT_Int16)
            for n, band in bands.items()
        }
        self._scaling = {n: (b.GetScale() or 1, b.GetOffset() or 0) for n, b in bands.items()}
        self._has_mask = next(iter(bands.values())).GetMaskFlags() == gdal.GMF_PER_DATASET

    def _is_mask(self, dataset: gdal.Dataset, number: int) -> bool:
        """Tell a true alpha band from data that the file's writer tagged as one by default."""
        band = dataset.GetRasterBand(number)
        if band.GetColorInterpretation() != gdal.GCI_AlphaBand:
            return False
        if band.GetDescription().casefold() in ("nir", "near infrared"):
            return False
        windows = probe_windows(self.grid)
        values = np.hstack([band.ReadAsArray(w.col, w.row, *w.shape[::-1]).flat for w in windows])
        shown = values[values != 0]
        # A mosaic's feathered edge leaves a few values in between.
        return not shown.size or bool(np.isin(shown, (255, 65535)).mean() > 0.9)

    def _refuse_unusable(self, dataset: gdal.Dataset) -> None:
        if dataset.GetDriver().ShortName in _WEB_DRIVERS:
            raise web_map_error(self.name)
        if dataset.GetGCPCount() and dataset.GetGeoTransform(can_return_null=True) is None:
            raise LandfuseError(
                f'"{self.name}" is placed only by control points. Put it on a grid with "Warp '
                '(reproject)" first.'
            )
        if not 1 <= dataset.RasterCount <= MAX_BANDS:
            raise LandfuseError(
                f'"{self.name}" has {dataset.RasterCount:,} bands, and Landfuse reads from 1 to '
                f"{MAX_BANDS:,}. If the file holds several layers, add one of them to QGIS."
            )

    def _ready_for(self, window: Window, size: int) -> gdal.Dataset:
        """Return this thread's handle, without the blocks that GDAL would keep to no purpose."""
        dataset, local = self._dataset(), self._local
        # Strips serve every tile of a row, so they are kept until the rows below are read.
        if window.row >= local.bottom or (self._tiled and local.held + size > _KEPT_BYTES):
            dataset.FlushCache()
            if dataset.GetDriver().ShortName == "VRT" and local.held:
                del local.dataset  # only closing it frees the blocks of its tiles
                dataset = self._dataset()
            local.bottom, local.held = window.row + window.height, 0
        local.held += size
        return dataset

    def _dataset(self) -> gdal.Dataset:
        if not hasattr(self._local, "dataset"):
            self._local.dataset = gdal.Open(self._source.path)
            self._local.bottom = self._local.held = 0
        return self._local.dataset

    def _reading(self) -> AbstractContextManager[None]:
        return gdal_errors(
            f'"{self.name}" cannot be read',
            "The file may be damaged or cut short. Copy or export it again.",
        )


def _in(band: np.ndarray, low: float, high: float) -> np.ndarray:
    return (band >= low) & (band <= high)
