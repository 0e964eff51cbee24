"""One thin QGIS adapter for each tool: parameters, help, and one call.

A tool imports the code that does the work inside `execute`. So QGIS starts no slower, and the
tools are listed even where a Python package is missing.
"""

from .accuracy_report import AccuracyReport
from .attribute_profiles import AttributeProfiles
from .check_setup import CheckSetup
from .classify import Classify
from .classify_ground import ClassifyGround
from .clean_map import CleanMap
from .compare_features import CompareFeatures
from .compare_maps import CompareMaps
from .feature_importance import FeatureImportance
from .focal_statistics import FocalStatistics
from .harmonics import Harmonics
from .land_cover_change import LandCoverChange
from .lidar_to_raster import LidarToRaster
from .map_land_cover import MapLandCover
from .reduce_dimensions import ReduceDimensions
from .sample_park import SamplePark
from .segment import Segment
from .segment_statistics import SegmentStatistics
from .spectral_indices import SpectralIndices
from .stack_bands import StackBands
from .suggest_labels import SuggestLabels
from .texture import Texture
from .train_forest import TrainForest
from .train_maximum_likelihood import TrainMaximumLikelihood
from .train_svm import TrainSvm
from .train_unet import TrainUnet
from .training_layer import TrainingLayer
from .validation_sample import ValidationSample
from .waveform_to_raster import WaveformToRaster

TOOLS = (
    CheckSetup,
    SamplePark,
    TrainingLayer,
    MapLandCover,
    LidarToRaster,
    ClassifyGround,
    WaveformToRaster,
    SpectralIndices,
    StackBands,
    FocalStatistics,
    Texture,
    AttributeProfiles,
    Segment,
    SegmentStatistics,
    ReduceDimensions,
    Harmonics,
    TrainForest,
    TrainSvm,
    TrainMaximumLikelihood,
    TrainUnet,
    Classify,
    CleanMap,
    ValidationSample,
    AccuracyReport,
    CompareMaps,
    LandCoverChange,
    SuggestLabels,
    CompareFeatures,
    FeatureImportance,
)
