"""The sidebar's controls, without a browser."""

import pytest

from explore_core.config.scenario import SETTINGS
from tests.pages.app_driver import click_button, find_widget, read_metrics, set_widget, start_app, switch_page

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def test_every_setting_has_help_and_unused_parameters_are_disabled():
    app = start_app("data")
    assert all(find_widget(app, name).help for name in (*SETTINGS, "data", "size", "mean_steps"))
    for strategy, used in (("Lookahead-D", {"weight", "plan"}), ("MMR", {"weight"}), ("DUM", set())):
        set_widget(app, "strategy", strategy)
        assert {name for name in ("alpha", "weight", "floor", "plan") if not find_widget(app, name).disabled} == used


@pytest.mark.usefixtures("short_training")
def test_dgrec_is_trained_only_on_request():
    app = start_app(data="synthetic:25", strategy="dgrec", against="strategy=dgrec")
    assert not app.metric
    find_widget(switch_page(app, "present"), "strategy").select("MMR").run()
    assert "not trained" in app.error[0].value
    find_widget(switch_page(app, "frontier"), "strategy").select("DGRec").run()
    next(button for button in app.button if button.label == "Train DGRec").click().run()
    app.session_state.tab.training.join()
    assert len(read_metrics(app.run())) == 3


def test_refused_input_gets_a_message_that_names_the_control():
    pins = ";".join(f"strategy=mmr,weight={index / 20},k=10" for index in range(12))
    app = click_button(start_app("data", pins=pins), "pin")
    assert "the limit is 12" in app.error[0].value and app.query_params["pins"] == pins
    (error,) = find_widget(app, "mean_steps").set_value(900).run().error
    assert error.value.startswith("Expected steps must be")
