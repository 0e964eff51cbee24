"""Small inputs written with GDAL and laspy themselves, and outputs read back with GDAL."""

import json
from pathlib import Path

import laspy
import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

from landfuse.core.raster_file import RasterFile
from landfuse.core.sources import RasterSource

UTM = "EPSG:32631"
X, Y = 500_000, 4_800_000
TRANSFORM = (X, 1, 0, Y, 0, -1)


def wkt(crs):
    reference = osr.SpatialReference()
    with osr.ExceptionMgr():
        reference.SetFromUserInput(crs)
    return reference.ExportToWkt()


def raster(
    path, values, names=(), transform=TRANSFORM, crs=UTM, nodata=None, options=(), edit=None
):
    values = np.asarray(values)
    values = values[None] if values.ndim == 2 else values
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(values.dtype)
    with gdal.ExceptionMgr():
        driver = gdal.GetDriverByName("GTiff")
        with driver.Create(str(path), *values.shape[::-1], kind, list(options)) as dataset:
            if transform:
                dataset.SetGeoTransform(transform)
            if crs:
                dataset.SetProjection(wkt(crs))
            for number in range(1, len(values) + 1):
                band = dataset.GetRasterBand(number)
                if names:
                    band.SetDescription(names[number - 1])
                if nodata is not None:
                    band.SetNoDataValue(nodata)
                if edit:
                    edit(band)
            dataset.WriteArray(values)
    return Path(path).resolve()


def pixel(path, dtype=np.float32, edit=None, **bands):
    """A raster whose every pixel has these values."""
    values = np.array([np.full((2, 2), value) for value in bands.values()], dtype)
    return raster(path, values, list(bands), edit=edit)


def box(col, row, width, height):
    """A rectangle of pixels of the default grid."""
    x, y = X + col, Y - row
    ring = [(x, y), (x + width, y), (x + width, y - height), (x, y - height), (x, y)]
    return f"POLYGON (({', '.join(f'{a} {b}' for a, b in ring)}))"


def point(col, row):
    return f"POINT ({X + col + 0.5} {Y - row - 0.5})"


def vector(path, rows, crs=UTM, field="class"):
    """`rows` are (WKT, value). The field's type is that of the first value."""
    kind = {str: ogr.OFTString, int: ogr.OFTInteger, float: ogr.OFTReal}[type(rows[0][1])]
    with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr():
        driver = gdal.GetDriverByName("GPKG")
        with driver.Create(str(path), 0, 0, 0, gdal.GDT_Unknown) as dataset:
            reference = osr.SpatialReference(wkt(crs)) if crs else None
            layer = dataset.CreateLayer(Path(path).stem, reference)
            layer.CreateField(ogr.FieldDefn(field, kind))
            layer.StartTransaction()
            for geometry, value in rows:
                feature = ogr.Feature(layer.GetLayerDefn())
                if geometry:
                    feature.SetGeometry(ogr.CreateGeometryFromWkt(geometry))
                if value is not None:
                    feature[field] = value
                layer.CreateFeature(feature)
            layer.CommitTransaction()
    return Path(path).resolve()


def cloud(path, x, y, z, crs=UTM, keys=None, **fields):
    """LAS 1.4 with a WKT record, or LAS 1.2 where GeoTIFF `keys` are given."""
    header = laspy.LasHeader(
        version="1.2" if keys else "1.4", point_format=1 if keys else 8 if "red" in fields else 6
    )
    if keys:
        entries = [[1, 1, 0, len(keys)], *([key, 0, 1, value] for key, value in keys.items())]
        record = np.array(entries, "<u2").tobytes()
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, record_data=record))
    elif crs:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt(crs)))
        header.global_encoding.wkt = True
    step = 1e-8 if crs == "EPSG:4326" else 0.001
    header.scales, header.offsets = [step, step, 0.001], np.floor([np.min(x), np.min(y), 0])
    points = laspy.LasData(header)
    points.x, points.y, points.z = x, y, z
    defaults = {"classification": 2, "return_number": 1, "number_of_returns": 1}
    for name, values in (defaults | fields).items():
        points[name] = np.broadcast_to(values, len(x))
    points.write(path)
    return Path(path).resolve()


def opened(path):
    with gdal.ExceptionMgr():
        return gdal.Open(str(path))


def source(path):
    return RasterFile(RasterSource(str(path), Path(path).stem))


def values(path):
    """(band, row, column), with NaN for no data."""
    with gdal.ExceptionMgr(), opened(path) as dataset:
        array = (
            dataset.ReadAsArray()
            .astype(float)
            .reshape(-1, dataset.RasterYSize, dataset.RasterXSize)
        )
        array[array == dataset.GetRasterBand(1).GetNoDataValue()] = np.nan
    return array


def names(path):
    with opened(path) as dataset:
        return [dataset.GetRasterBand(n + 1).GetDescription() for n in range(dataset.RasterCount)]


def bands(path):
    return dict(zip(names(path), values(path), strict=True))


def model_info(path):
    import onnx

    return json.loads({p.key: p.value for p in onnx.load(path).metadata_props}["landfuse"])


def figures(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def class_map(path, codes, names):
    """A map with named classes, in which 255 is no data."""

    def name(band):
        band.SetCategoryNames([names.get(code, "") for code in range(max(names) + 1)])

    return raster(path, np.asarray(codes, np.uint8), nodata=255, edit=name)


def point_pixels(path):
    """The rows and columns of a layer's points on the default grid."""
    with gdal.ExceptionMgr(), gdal.OpenEx(str(path)) as dataset:
        x, y = np.transpose([f.GetGeometryRef().GetPoint_2D() for f in dataset.GetLayer(0)])
    return np.array([Y - y, x - X]).astype(int)


def label_sample(path, truth, most=None):
    """Give a validation sample's first points their class in `truth`. Return where all lie."""
    rows, cols = point_pixels(path)
    with gdal.ExceptionMgr(), gdal.OpenEx(str(path), gdal.OF_UPDATE) as dataset:
        layer = dataset.GetLayer(0)
        layer.StartTransaction()
        for feature, value in zip(list(layer)[:most], truth[rows, cols].tolist(), strict=False):
            feature["class"] = value
            layer.SetFeature(feature)
        layer.CommitTransaction()
    return rows, cols


def halves(path="scene.tif", size=40, scale=1.0, names=("red", "nir"), seed=0, **more):
    """Two bands, in which the west half differs plainly from the east."""
    east = np.arange(size) >= size // 2
    clean = np.array([np.where(east, 0.1, 0.3), np.where(east, 0.6, 0.2)])[:, None]
    noisy = clean + np.random.default_rng(seed).normal(0, 0.01, (2, size, size))
    return raster(path, (noisy * scale).astype(np.float32), names, **more)


def halves_labels(west="dry", east="green"):
    """Three 4 × 4 squares in each half."""
    return [
        (box(col, row, 4, 4), name) for col, name in ((4, west), (28, east)) for row in (2, 16, 32)
    ]


def cube(path="cube.tif"):
    """31 noisy bands, which are a little brighter in the east half."""
    rng = np.random.RandomState(0)  # whose numbers never change with numpy's version
    return raster(path, rng.normal(100 + (np.arange(40) >= 20), 3, (31, 40, 40)).astype("f4"))
