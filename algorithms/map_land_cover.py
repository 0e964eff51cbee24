from typing import TYPE_CHECKING, Any

from ..core.progress import Progress
from . import parameters as p
from .classify import novelty_output, scale_check
from .features import chosen_sensor, sensor_parameter
from .inputs import Inputs
from .labels import class_field, unlabelled_value
from .point_clouds import points_crs
from .tool import START, Tool
from .trainer import METHODS

if TYPE_CHECKING:
    from ..models.auto.job import Job, Problems

_SCORES = {
    "OVERALL_ACCURACY": "Overall accuracy, on the reference or else held out",
    "MACRO_F1": "Macro F1, on the reference or else held out",
    "UNFAMILIAR_SHARE": "Share of the scene that is unlike training",
}


class MapLandCover(Tool):
    ID, TITLE, GROUP, PAGE = "maplandcover", "Map land cover", START, "mapping"
    TAGS = ("classification", "automatic", "one step", "fusion", "lidar")
    HELP = """Makes a land-cover map from imagery, LiDAR or both, and a few labelled polygons.

    Give the images, the point clouds and your labels with their class field. <b>Create training
    layer</b> makes a layer to draw labels in. Five or more polygons of each class, in different
    places, work best.

    It works out which bands and which method suit your labels, and the report says what it chose.

    For a quick look, set <b>Only this extent</b> to the map canvas.

    To map another area or year, give the saved model in place of the labels."""

    def define(self) -> list[Any]:
        return [
            p.rasters("IMAGE", "Images", "One, or tiles, plots, layers or a dated series.", True),
            p.clouds("LIDAR", "Point clouds", "LAS, LAZ, COPC or VPC files, or a folder.", True),
            p.features("LABELS", "Labels", "Polygons, points or lines of known cover."),
            class_field("LABELS"),
            p.model("MODEL", "Or a saved model", "From an earlier run, in place of labels.", True),
            p.features("BOUNDARY", "Boundary", "Outside it is no data.", polygons=True),
            p.extent("EXTENT", "Only this extent", "Labels beyond it still count."),
            p.resolution("If not set, the finest image's, or else about two point spacings."),
            p.choice(
                "METHOD",
                "Method",
                "Automatic tries all but the U-Net.",
                ["Automatic", *METHODS, "U-Net"],
                0,
            ),
            *p.advanced(
                p.features("REFERENCE", "Reference", "Other places, to check the map against."),
                p.field(
                    "REFERENCE_FIELD",
                    "Class field of the reference",
                    "If not set, the one named like the labels'.",
                    "REFERENCE",
                ),
                p.cloud_layers("LIDAR_LAYERS", "Point-cloud layers", "In place of files."),
                points_crs(),
                sensor_parameter(),
                p.rasters(
                    "CLOUD_MASK", "Cloud masks", "For a dated series, one for each date.", True
                ),
                p.rasters("LABEL_RASTERS", "Label rasters", "In place of a vector layer.", True),
                unlabelled_value(),
                p.number(
                    "MAX_MINUTES",
                    "Most minutes to train a U-Net",
                    "Only for that method.",
                    0.01,
                    10_000,
                    5,
                ),
                p.switch(
                    "ALIGN",
                    "Move images to fit the labels",
                    "By up to two pixels, where they clearly lie off them.",
                    True,
                ),
                scale_check(),
                p.seed(),
            ),
            p.raster_output("OUTPUT", "Land-cover map", "Class codes, with names and colours."),
            p.raster_output("UNCERTAINTY", "Uncertainty", "From 0, sure, to 1.", True, True),
            novelty_output(),
            p.page_output("REPORT", "Report", optional=True),
            p.file_output("OUTPUT_MODEL", "Model", "To map another area or year.", "onnx", True),
            *(p.score_output(name, label) for name, label in _SCORES.items()),
        ]

    def execute(self, inputs: Inputs, progress: Progress) -> dict[str, Any]:
        from ..models.auto.job import Problems
        from ..models.auto.mapping import Files, map_land_cover
        from ..models.classify import MapFiles

        problems = Problems()
        job = self._job(inputs, problems, progress)
        maps = MapFiles(inputs["OUTPUT"], None, inputs["UNCERTAINTY"], inputs["NOVELTY"])
        files = Files(maps, inputs["REPORT"], inputs["OUTPUT_MODEL"])
        scores = map_land_cover(job, files, problems, progress)
        return {name: scores[name.lower()] for name in _SCORES}

    def _job(self, inputs: Inputs, problems: "Problems", progress: Progress) -> "Job":
        from ..core.labels.layers import RasterLabels, VectorLabels
        from ..models.auto.job import Job
        from ..models.methods import LEARNERS
        from ..models.model_file import load_model
        from ..models.unet_training import Run
        from .proxy import proxy_variables

        network = Run(inputs["MAX_MINUTES"], scratch=inputs.scratch, proxy=proxy_variables())
        job = Job(
            [LEARNERS, *([learner] for learner in LEARNERS), network][inputs["METHOD"]],
            clouds=[*(inputs["LIDAR"] or ()), *(inputs["LIDAR_LAYERS"] or ())],
            sensor=chosen_sensor(inputs),
            crs=inputs["CRS"] or "",
            resolution=inputs["RESOLUTION"],
            check_scale=inputs["CHECK_SCALE"],
            align=inputs["ALIGN"],
            seed=inputs["SEED"],
            scratch=inputs.scratch,
        )
        if not (inputs["IMAGE"] or job.clouds):
            problems.append("There is nothing to map. Choose an image, a point cloud, or both.")
        ways = sum(bool(inputs[name]) for name in ("LABELS", "LABEL_RASTERS", "MODEL"))
        if ways != 1:
            problems.append(
                "Give either labels with their class field, or a saved model. Now "
                + ("more than one is set." if ways else "neither is set.")
            )
        for source in inputs["IMAGE"] or ():
            with problems.noted():
                job.images.append(inputs.open(source))
        field = inputs["CLASS_FIELD"] or ""
        with problems.noted():
            job.labels = [
                RasterLabels(r, inputs["UNLABELLED"]) for r in inputs.rasters("LABEL_RASTERS")
            ]
            if inputs["LABELS"]:
                job.labels = [VectorLabels(inputs["LABELS"].read(field, progress))]
        with problems.noted():
            job.model = inputs["MODEL"] and load_model(inputs["MODEL"])
        with problems.noted():
            if reference := inputs["REFERENCE"]:
                own = inputs["REFERENCE_FIELD"] or (field if reference.has(field) else "")
                job.reference = VectorLabels(reference.read(own, progress))
        with problems.noted():
            job.masks = inputs.rasters("CLOUD_MASK")
            job.limits = list(
                filter(None, (inputs.shapes(n, progress) for n in ("BOUNDARY", "EXTENT")))
            )
        return job
