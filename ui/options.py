"""The provider's entry in QGIS's options."""

from collections.abc import Callable

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider

from ..algorithms.options import SCHEDULER
from ..algorithms.translate import tr


def add_options(provider: QgsProcessingProvider) -> Callable[[], None]:
    """Add the entry, and return the function that removes it."""
    title = tr("Dask scheduler, such as tcp://name:8786 (empty: this computer)")
    setting = Setting(provider.name(), SCHEDULER, title, "", valuetype=Setting.STRING)
    ProcessingConfig.settingIcons[provider.name()] = provider.icon()
    ProcessingConfig.addSetting(setting)
    setting.read()
    return lambda: ProcessingConfig.settings.pop(SCHEDULER, None)
