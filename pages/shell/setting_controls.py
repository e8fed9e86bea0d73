"""The widget that suits each setting of a scenario."""

from collections.abc import Mapping
from typing import Any

from explore_core.config.scenario import SETTINGS
from pages.shell import controls

ALPHA_STOPS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0)
_SLIDERS: dict[str, dict[str, Any]] = {
    "weight": {"low": 0.0, "high": 1.0, "step": 0.01},
    "scale": {"low": 1.0, "high": 40.0, "step": 0.1, "format": "%.1f"},
    "shape": {"low": 0.3, "high": 5.0, "step": 0.1, "format": "%.2f"},
}
_UNSET_LABEL = "Automatic"


def draw_setting(
    name: str,
    value: Any,
    on_change: controls.ChangeHandler,
    choices: Mapping[str, str],
    disabled: bool = False,
    key_prefix: str = "",
    label: str = "",
) -> None:
    """Draw the control of one setting, with its label and help text.

    Args:
        name: A key of `SETTINGS`.
        value: The setting's current value.
        on_change: Called with the new value, which is unparsed text for an optional number.
        choices: The choices to offer, with their labels. Empty for a numeric setting.
        disabled: Whether the control is greyed out.
        key_prefix: Distinguishes a second control of the same setting on one page.
        label: Replaces the setting's own label.
    """
    setting = SETTINGS[name]
    options: dict[str, Any] = {"name": key_prefix + name, "label": label or setting.label, "help": setting.help}
    options |= {"value": value, "on_change": on_change, "disabled": disabled}
    if name in _SLIDERS:
        controls.draw_slider(**_SLIDERS[name], **options)
    elif name == "alpha":
        controls.draw_select_slider(stops=ALPHA_STOPS, **options)
    elif setting.choices:
        unset: dict[str | None, str] = {None: _UNSET_LABEL} if setting.optional else {}
        controls.draw_select(options=unset | dict(choices), **options)
    elif setting.optional:
        controls.draw_text_input(placeholder=_UNSET_LABEL, **options)
    else:
        limits = {"min_value": setting.kind(setting.low), "max_value": setting.kind(setting.high)}
        controls.draw_number_input(step=1 if setting.kind is int else 0.25, **limits, **options)
