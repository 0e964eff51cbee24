"""The provider's settings, under Options > Processing > Providers > Landfuse."""

import os

from qgis.core import QgsSettings

SCHEDULER = "LANDFUSE_SCHEDULER"


def scheduler() -> str:
    """Return the address of the Dask scheduler, or "". The environment overrides the options."""
    stored = QgsSettings().value(f"Processing/Configuration/{SCHEDULER}") or ""
    return os.environ.get(SCHEDULER, str(stored)).strip()
