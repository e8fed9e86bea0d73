"""What a user chose stays across pages and in the link, and reaches the tables and downloads. Without a browser."""

import io

import pandas as pd
import pytest

from explore_core import load, replay, simulate
from tests.pages.app_driver import (
    click_button,
    find_chart,
    find_widget,
    open_link,
    read_metrics,
    read_tables,
    read_text,
    set_widget,
    start_app,
    switch_page,
)

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")
DATA = "synthetic:40"


def compute_means(data=DATA, **settings):
    return simulate(load(data), trials=2, **settings)["mean"]


def test_view_persists_across_pages_and_in_the_link(read_download):
    data = "synthetic:100"
    app = click_button(start_app(data=data, strategy="mmr", searched="mmr", panel="whole;scores"), "pin")
    set_widget(app, "strategy", "xQuAD")
    set_widget(app, "mean_steps", 8)  # The pin must not keep the patience that it was made under.
    set_widget(app, "added", ["MSD"])
    set_widget(switch_page(app, "tune"), "max_recall_loss", 9)
    set_widget(app, "searched", ["MMR", "xQuAD"])
    set_widget(switch_page(app, "replay"), "user", "15")
    trial = {"1": "2", "2": "1"}[find_widget(app, "trial").value]
    set_widget(app, "trial", trial)
    expected_tables = {"replay": read_tables(set_widget(app, "beside", "DUM"))}
    expected_tables["compare"] = read_tables(set_widget(switch_page(app, "compare"), "table", "10 steps"))
    set_widget(switch_page(app, "present"), "against", "MMR (weight 0.5)")
    set_widget(app, "title", "Ship it")
    report, query = read_download("report.html"), dict(app.query_params)
    before, after = (compute_means(data, strategy=name, mean_steps=8)["div_c"] for name in ("mmr", "xquad"))
    assert "Ship it</h1>" in report and f"{before:.3f} → {after:.3f}" in report
    assert '"name":"MSD"' in report.replace('": "', '":"')

    expected_tables["tune"] = read_tables(switch_page(app, "tune"))  # Tune shares the comparison with Present.
    assert "MSD" in find_chart(switch_page(app, "frontier"), "growth").json
    switch_page(app, "present")
    assert [find_widget(app, name).value for name in ("title", "against")] == ["Ship it", "MMR (weight 0.5)"]

    other = open_link(query, "present")
    assert read_download("report.html") == report
    assert {page: read_tables(switch_page(other, page)) for page in expected_tables} == expected_tables
    expected_query = {"user": "15", "trial": trial, "beside": "dum", "max_recall_loss": "0.09", "table": "10"}
    assert dict(other.query_params).items() >= expected_query.items() and all(expected_tables.values())


def test_paper_protocol_keeps_explicit_settings():
    app = start_app("compare", data=DATA, alpha="2", shape="1.5", k="6")
    before, names = read_tables(app)[0], ("strategy", "weight", "scale", "mean_steps", "alpha", "shape")
    assert [name for name in names if not find_widget(app, name).disabled] == ["alpha", "shape"]
    for is_paper, model in ((True, "mf (the paper)"), (False, "svd")):
        set_widget(app, "paper", is_paper)
        values = [find_widget(app, name).value for name in ("model", "alpha", "shape", "k", "trials")]
        assert values == [model, 2, 1.5, 6, "2"] and (read_tables(app)[0] == before) != is_paper


def test_alpha_charts_follow_the_selected_patience(read_download):
    set_widget(start_app("compare", data=DATA), "table", "10 steps")
    rows = pd.read_csv(io.BytesIO(read_download("alpha-div_c.csv")))
    actual = rows.query("strategy == 'explore-c' and alpha == 2")["div_c"].item()
    assert actual == pytest.approx(compute_means(alpha=2, mean_steps=10)["div_c"], abs=1e-9)


def test_each_side_of_replay_has_its_own_policy():
    app = set_widget(start_app("replay", data=DATA, user="7", trial="1"), "beside", "MMR")
    assert "MMR (weight 0.7)" in read_text(set_widget(app, "beside_weight", 0.7))
    tables = read_tables(open_link(dict(set_widget(app, "weight", 0.49).query_params), "replay"))
    for rows, policy in zip(tables, ({"strategy": "mmr", "weight": 0.7}, {"weight": 0.49}), strict=True):
        expected = replay(load(DATA), 7, 1, trials=2, **policy).query("step == 1")["title"]
        assert [row[1].lstrip("✔★ ") for row in rows] == expected.tolist()


def test_feed_and_cap_reach_the_tiles_the_link_the_exports_and_compare(read_download):
    app = start_app(data=DATA, strategy="category-cap", diversity="fractional-coverage", reading="position")
    for name, value in (("max_per_category", 2), ("position_bias", 0.5), ("feed", "Never repeats an item")):
        set_widget(app, name, value)
    app = open_link(dict(app.query_params))
    settings = {"feed": "no-repeat", "reading": "position", "position_bias": 0.5}
    means = compute_means(strategy="category-cap", max_per_category=2, **settings)
    assert read_metrics(app)[1:] == [f"{means['fractional_coverage']:.3f}", f"{means['steps']:.2f}"]
    assert "This feed never repeats an item" in read_text(app)
    points = pd.read_csv(io.BytesIO(read_download("frontier.csv")))
    assert "explore-f" in set(points["strategy"]) and points.iloc[0][list(settings)].to_dict() == settings

    rows = read_tables(switch_page(app, "compare"))[0]
    (text,) = (" ".join(row) for row in rows if "Category cap (max per category 2)" in row)
    assert f"{means['fractional_coverage']:.3f} ±" in text and "Synthetic news, no-repeat feed" in read_text(app)
