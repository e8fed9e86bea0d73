"""The Data page, without a browser."""

import dataclasses

import pytest

from explore_core.cli import launch
from explore_core.config.scenario import Scenario
from explore_core.data.diagnostics import Note
from explore_core.data.templates import TEMPLATES
from tests.data.saving import make_items, make_ratings, make_scores, make_workbook
from tests.pages.app_driver import click_button, find_widget, open_link, read_text, start_app, switch_page, upload_table

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def test_failed_upload_keeps_the_data_and_can_be_undone():
    app = start_app("data")
    upload_table(app, "interactions", TEMPLATES["interactions"])
    loaded = upload_table(app, "items", TEMPLATES["items"])
    assert (len(loaded.items), len(loaded.category_names), loaded.private) == (6, 5, True)
    for broken in (b"PAR1junk", "user,item\nx,y\n"):
        assert upload_table(app, "interactions", broken) is loaded and len(app.error) == 1
    assert not app.button(key="undo").click().run().error and app.session_state.tab.data is loaded
    assert not len(app.button(key="remove-items").click().run().session_state.tab.data.category_names)


def test_detected_formats_can_be_overridden():
    app = start_app("data")
    upload_table(app, "interactions", TEMPLATES["interactions"])
    items = TEMPLATES["items"].replace("|", "+").replace("First", "Первый")
    upload_table(app, "items", f"export,of,today\n{items}".encode("koi8-r"))
    for name, value in {
        "items-encoding": "koi8-r",
        "items-header": "2",
        "category_separator": "+",
        "liked_from": "5",
    }.items():
        app.session_state["columns-items"] = True
        find_widget(app.run(), name).set_value(value).run()
    data = app.session_state.tab.data
    assert (data.titles[0], len(data.category_names), data.interactions["liked"].sum()) == ("Первый film", 5, 3)
    vectors = "item,e0,e1\n" + "".join(f"{item},{index},1\n" for index, item in enumerate("abcdef"))
    assert upload_table(app, "embeddings", vectors).embeddings.shape == (6, 2)


def test_question_is_a_choice_with_samples_that_can_be_undone():
    app = start_app("data")
    upload_table(app, "interactions", make_ratings().assign(account_id=[7] * 30 + [8] * 30).to_csv())
    labels = [app.button(key=f"answer-{index}").label.replace("\\", "") for index in (0, 1)]
    assert labels == ["account_id: 7, 8", "user: 1, 2, 3"] and "--columns" not in read_text(app)
    assert len(click_button(app, "answer-0").session_state.tab.data.users) == 2 and not app.warning
    click_button(app, "undo")
    assert len(click_button(app, "answer-1").session_state.tab.data.users) == 12


def test_replacement_drops_the_options_of_the_old_file_and_undo_restores_them():
    app = start_app("data")
    upload_table(app, "interactions", make_ratings().to_csv())
    upload_table(app, "items", make_items().assign(categories="a+b").to_csv())
    find_widget(app, "category_separator").set_value("+").run()
    first = find_widget(app, "liked_from").set_value("2").run().session_state.tab.data
    assert upload_table(app, "items", make_items().assign(categories="C++|Go").to_csv()).category_names[0] == "C++"
    doubled = make_ratings().assign(rating=lambda rows: 2 * rows["rating"])
    liked = upload_table(app, "interactions", doubled.to_csv()).interactions["liked"]
    assert liked.sum() == (doubled["rating"] >= 7).sum() and find_widget(app, "liked_from").value == ""
    click_button(app, "undo")
    assert click_button(app, "undo").session_state.tab.data.digest == first.digest


def test_second_workbook_replaces_every_sheet_of_the_first():
    app, scores = start_app("data"), make_scores()
    book = make_workbook(ratings=make_ratings(), scores=scores, heldout=scores[["user", "item"]][7::15])
    assert upload_table(app, "interactions", book, "first.xlsx").heldout is not None
    upload_table(app, "items", make_items().to_csv())
    data = upload_table(app, "interactions", make_workbook(ratings=make_ratings()), "second.xlsx")
    assert (data.scores, data.heldout, len(data.category_names)) == (None, None, 5)


def test_file_in_the_wrong_box_is_refused_and_removing_it_restores_the_right_one():
    app, scores = start_app("data"), make_scores()
    upload_table(app, "items", make_items().to_csv())
    upload_table(app, "scores", scores.to_csv())
    loaded = upload_table(app, "heldout", scores[["user", "item"]][::15].to_csv())
    assert upload_table(app, "heldout", scores.to_csv()) is loaded and "hold the same rows" in app.error[0].value
    assert click_button(app, "remove-heldout").session_state.tab.data is loaded and not app.error


def test_impression_log_loads_alone_or_with_the_data():
    app = start_app("data")
    draft = app.session_state.tab.draft
    assert upload_table(app, "impressions", TEMPLATES["impressions"]).name == "Synthetic news"
    assert len(draft.impressions.rows) == 8
    upload_table(app, "items", TEMPLATES["items"])
    assert draft.impressions.categories.shape == (6, 5)
    assert upload_table(app, "interactions", TEMPLATES["interactions"]).impressions is draft.impressions
    click_button(app, "discard")
    assert draft.impressions is None and not draft.history


def test_data_warnings_appear_with_every_result(small, monkeypatch):
    with_caveat = dataclasses.replace(
        small, notes=(Note("assumed", "The order of the columns was guessed", caveat=True),)
    )
    monkeypatch.setattr(launch, "initial_state", launch.InitialState(with_caveat, Scenario()))
    app = open_link({"searched": "mmr", "trials": "1"})
    for page in ("frontier", "tune", "compare"):
        assert "The order of the columns was guessed." in read_text(switch_page(app, page)), page


def test_frontier_says_why_own_scores_have_no_recall():
    app = start_app()
    assert "no Recall" not in read_text(app)
    upload_table(switch_page(app, "data"), "items", make_items().to_csv())
    upload_table(app, "scores", make_scores().to_csv())
    assert "no Recall, because this data has no liked held-out items" in read_text(switch_page(app, "frontier"))
