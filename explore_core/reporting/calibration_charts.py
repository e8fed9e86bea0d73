"""The charts of a calibration, each with its numbers and the line that says how to read it."""

from explore_core.analysis.impressions.behavior import Behavior
from explore_core.analysis.impressions.calibration import Calibration, compare_click_shares
from explore_core.analysis.study import Study
from explore_core.reporting.charts import Chart
from explore_core.reporting.figures.impressions import draw_click_shares, draw_survival


def build_click_share_chart(study: Study, calibration: Calibration, behavior: Behavior, log_name: str) -> Chart:
    """Chart the log's click share by position beside that of each simulated kind of user."""
    shares = compare_click_shares(study, calibration, behavior)
    how_to_read = (
        "The line nearest to the bars reads most like your users. Thin lines are the default kinds of user; dotted "
        "ones like what held-out data shows."
    )
    return Chart("click-share", draw_click_shares(shares), how_to_read, shares.assign(data=log_name))


def build_survival_chart(calibration: Calibration, log_name: str) -> Chart:
    """Chart the log's session lengths beside those of the calibrated user."""
    how_to_read = "The closer the line follows the bars, the better the simulated sessions match yours in length."
    numbers = calibration.survival.reset_index().assign(data=log_name)
    return Chart("session-lengths", draw_survival(calibration.survival), how_to_read, numbers)
