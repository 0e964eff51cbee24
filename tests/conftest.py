"""A real QGIS with the provider loaded, and the ways in which tests reach it."""

import contextlib
import functools
import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
)

import landfuse

# As inside QGIS, where Landfuse must not depend on GDAL raising.
gdal.DontUseExceptions()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def qgis():
    application = QgsApplication([], False)
    application.initQgis()
    plugin = landfuse.classFactory(None)
    plugin.initProcessing()
    yield application.processingRegistry().providerById("landfuse")
    QgsProject.instance().clear()
    gc.collect()
    application.exitQgis()


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__(False)
        self.infos, self.warnings = [], []

    def pushInfo(self, text):
        self.infos.append(text)

    def pushWarning(self, text):
        self.warnings.append(text)


class Runner:
    """Runs tools as the toolbox does. Outputs that are needed and not named are temporary."""

    def __init__(self, folder):
        self.folder, self.log = folder, Log()

    def __call__(self, tool, log=None, **parameters):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"landfuse:{tool}")
        for output in algorithm.destinationParameterDefinitions():
            if output.createByDefault() or not output.checkValueIsAcceptable(None):
                parameters.setdefault(output.name(), "TEMPORARY_OUTPUT")
        parameters = {name: _plain(value) for name, value in parameters.items()}
        self.context, self.log = QgsProcessingContext(), log or Log()
        self.context.setProject(QgsProject.instance())
        self.context.setTemporaryFolder(str(self.folder / "temporary ü 公园"))
        accepted, reason = algorithm.checkParameterValues(parameters, self.context)
        if not accepted:
            raise QgsProcessingException(reason)
        results, succeeded = algorithm.run(parameters, self.context, self.log, {}, False)
        assert succeeded
        return results

    def refusal(self, tool, **parameters):
        """Return the message with which a tool refuses, having checked that it left nothing."""
        before = self.files()
        with pytest.raises(QgsProcessingException) as caught:
            self(tool, **parameters)
        assert "Traceback" not in str(caught.value)
        assert self.files() == before
        return str(caught.value)

    def files(self):
        # QGIS itself keeps statistics and journals beside the layers that it opens.
        ours = (
            p for p in self.folder.rglob("*") if not p.name.endswith((".aux.xml", "-wal", "-shm"))
        )
        return {path for path in ours if path.is_file() or path.name.startswith(".landfuse")}

    @property
    def warnings(self):
        return "\n".join(self.log.warnings)


def _plain(value):
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


@pytest.fixture
def run(qgis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = Runner(tmp_path)
    yield runner
    runner.context = None  # its layers must go before QGIS does
    QgsProject.instance().clear()


@pytest.fixture
def log():
    return Log()


@pytest.fixture(scope="session")
def park(tmp_path_factory):
    from landfuse.core.sample.park import create_park

    return create_park(tmp_path_factory.mktemp("synthetic park"))


@pytest.fixture(scope="session")
def scene(qgis, tmp_path_factory):
    """The folder of the files that `jobs.JOBS` read."""
    from landfuse.tests import jobs

    jobs.write_files(
        folder := tmp_path_factory.mktemp("scene"), Runner(tmp_path_factory.mktemp("work"))
    )
    return folder


@pytest.fixture(scope="session")
def clean_result(scene, tmp_path_factory):
    """A function that gives what a job makes of the clean files."""
    from landfuse.tests import jobs

    @functools.cache
    def result(job):
        with contextlib.chdir(folder := tmp_path_factory.mktemp("clean")):
            return jobs.content(
                Runner(folder)(job.split()[0], **jobs.parameters(job, scene))["OUTPUT"]
            )

    return result


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    if not os.environ.get("LANDFUSE_TEST_DATA"):
        pytest.skip("LANDFUSE_TEST_DATA does not name the folder of public test data")
    # A copy, because QGIS saves statistics beside each raster that it opens.
    return shutil.copytree(
        os.environ["LANDFUSE_TEST_DATA"],
        tmp_path_factory.mktemp("public") / "data",
        copy_function=shutil.copyfile,
    )
