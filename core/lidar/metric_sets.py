"""The bands that LiDAR to raster can make, in named sets. Plain tables, with no imports."""

MOMENTS = ("mean", "mode", "sd", "variance", "cv", "skewness", "kurtosis", "aad")
L_MOMENTS = ("l1", "l2", "l_cv", "l_skewness", "l_kurtosis")
SHAPE = ("mad_median", "mad_mode", "relief_ratio", "quadratic_mean", "cubic_mean")
PERCENTS = (1, 10, 25, 50, 75, 95)
PERCENTILES = tuple(f"p{percent:02d}" for percent in PERCENTS)
RATIOS = tuple(
    f"{counted}_above_{level}{per}"
    for counted, per in (("first", ""), ("all", ""), ("all", "_per_first"))
    for level in ("mean", "mode")
)


def _of(variable: str, statistics: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{variable}_{name}" for name in statistics)


# Each set's title and bands. Those of "layers" depend on the user, and those of "colour" on the
# files. Saved workflows hold positions in this table: add only at the end.
SETS = {
    "height": ("Height above ground", ("height",)),
    "intensity": ("Mean intensity", ("intensity",)),
    "returns": ("Mean number of returns", ("returns",)),
    "colour": ("Point colour and near infrared, where present", ()),
    "canopy": ("Pit-free canopy height", ("canopy",)),
    "relief": ("Slope and aspect", ("slope", "aspect")),
    "density": ("Points per square metre", ("density",)),
    "cover": ("Canopy cover", ("cover",)),
    "layers": ("Share of returns in each height layer", ()),
    "height statistics": ("Height statistics", _of("height", MOMENTS + L_MOMENTS + SHAPE)),
    "height percentiles": ("Height percentiles", _of("height", PERCENTILES)),
    "intensity statistics": ("Intensity statistics", _of("intensity", MOMENTS + L_MOMENTS)),
    "intensity percentiles": ("Intensity percentiles", _of("intensity", PERCENTILES)),
    "ratios": ("Return ratios", RATIOS),
    "void": ("Voids in the survey, such as water", ("void",)),
}
