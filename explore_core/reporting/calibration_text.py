"""The sentences and text tables that present a calibration on every interface."""

from collections.abc import Container

import pandas as pd

from explore_core.analysis.impressions.calibration import Calibration
from explore_core.analysis.user_fit import LENGTH_TOLERANCE
from explore_core.config.scenario import SETTINGS, User
from explore_core.reporting.impression_text import format_bounds

WEIBULL_FIT_NOTE = (
    "This describes the observed sessions. Simulated ones with the same λ and γ are shorter, since they also end from "
    "boredom; Calibrate, on the Tune page, corrects for that."
)
PUBLIC_LOGS_NOTE = (
    "In four public logs (EB-NeRD, Globo, Yoochoose, Diginetica) a Weibull fits closely, with γ from 0.35 to 0.88, or "
    "about 1.2 to 1.3 if each user has a λ of their own. The paper's γ = 2 fits none."
)


def format_calibration_table(calibration: Calibration) -> pd.DataFrame:
    """Return the calibrated settings with their intervals. Pickiness is listed only if it is not the default."""
    settings, rows = calibration.settings, []
    for name in ("scale", "shape", "pickiness", "position_bias", "feed", "k"):
        if name in settings and not (name == "pickiness" and settings[name] == User.pickiness):
            value = SETTINGS[name].get_label(settings[name]) if SETTINGS[name].choices else f"{settings[name]:g}"
            rows.append([SETTINGS[name].label, value, format_bounds(calibration.intervals.get(name), ".3g")])
    return pd.DataFrame(rows, columns=["Setting", "Calibrated", "95% interval"])


def describe_calibration_gaps(calibration: Calibration, explicit_settings: Container[str] = ()) -> list[str]:
    """Return a sentence for each assumption that the log does not determine, or that the simulation cannot meet.

    Nothing is said of `explicit_settings`, which the user has supplied already.
    """
    gaps = {
        "scale": "The sessions are too few, or no Weibull fits their lengths, so patience stays as it is set.",
        "position_bias": "The clicks do not determine a position bias, so every reading stays in the panel.",
        "feed": "The log does not show whether your feed repeats items, so check that setting first.",
    }
    sentences = [
        sentence
        for name, sentence in gaps.items()
        if name not in calibration.settings and name not in explicit_settings
    ]
    if calibration.length_ratio is not None and calibration.length_ratio < 1 - LENGTH_TOLERANCE:
        sentences.append(
            f"Simulated sessions stay {1 - calibration.length_ratio:.0%} shorter than the log's. The usual cause is "
            f"that users run out of candidates."
        )
    return sentences
