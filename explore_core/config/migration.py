"""The format version of share links and choice files, and the migration of their settings."""

from collections.abc import Mapping
from typing import Any

from explore_core.errors import InputError

FORMAT_VERSION = 3
_IMPLIED_SETTINGS: dict[int, dict[str, Any]] = {
    1: {"scaling": "stretch", "floor": 0.0, "reading": "whole", "interest": "scores"},
    2: {},
    3: {},
}
"""For each version, the settings that it implied where it stored no value."""


def migrate_settings(settings: Mapping[str, Any], version: object) -> dict[str, Any]:
    """Return `settings`, which were stored under the format `version`, as current settings with the same meaning.

    Raises:
        InputError: If `version` is unknown.
    """
    for known, implied in _IMPLIED_SETTINGS.items():
        # Some tools rewrite JSON integers as floats.
        if str(version) in (f"{known}", f"{known}.0"):
            return implied | dict(settings)
    raise InputError(f"Format version {str(version)[:20]} is not known here; upgrade EXPLORE to open it.")
