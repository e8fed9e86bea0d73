"""The button that adopts calibrated settings, together with the panel that goes with them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from explore_core.analysis.impressions.calibration import narrow_panel
from explore_core.config.scenario import SETTINGS
from pages.shell import controls
from pages.shell.state import Tab


def draw_adopt_button(tab: Tab, name: str, label: str, settings: Mapping[str, Any]) -> None:
    """Draw the button `name`, which is disabled while `settings` and their panel are in use."""
    replaced_names = SETTINGS["reading"].choices if "reading" in settings else ()
    panel = narrow_panel([panel_name for panel_name in tab.view.panel if panel_name not in replaced_names], settings)
    current = tab.scenario.to_dict()
    is_in_use = set(panel) == set(tab.view.panel) and all(current[key] == value for key, value in settings.items())

    def adopt_settings() -> None:
        against = tab.view.against
        if against and against.k == current["k"]:  # The baseline keeps the same list length as the sidebar's setting.
            tab.update_view(against=replace(against, k=settings.get("k", against.k)))
        tab.update_settings(**settings)
        tab.update_view(panel=panel)

    controls.draw_button(
        name,
        "In use" if is_in_use else label,
        adopt_settings,
        type="primary",
        disabled=is_in_use,
        icon=":material/check:" if is_in_use else None,
        help="Put them into the sidebar, and keep only kinds of user that match them.",
    )
