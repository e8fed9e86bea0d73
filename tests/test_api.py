import inspect
import pydoc
import re
import warnings

import pytest

import explore_core as ex
from explore_core.data import synthetic
from explore_core.reporting import choice_file
from tests.helpers import take_top_k


def test_decision_renders_as_table_and_saves(small, tmp_path):
    result = ex.pick(small, 0.3, "xquad")
    assert f"<td>{result.choice.label}</td>" in result._repr_html_() and result.choice.label in repr(result)
    result.save(tmp_path / "choice.json")
    assert ex.Reranker.load(tmp_path / "choice.json").scenario == result.choice
    assert (
        choice_file.parse_choice((tmp_path / "choice.json").read_bytes(), "choice.json").pick.verdict == result.verdict
    )
    assert ex.plot(result).layout.yaxis.ticktext[0].startswith("xQuAD")


def test_pick_among_all_excludes_unpickable_strategies(small):
    searched = {strategy.name for strategy in ex.pick(small, strategies="all", panel="first,scores", trials=1).searched}
    assert searched >= {"mmr", "explore-d"} and not searched & {"dgrec", "random"}


def test_plot_accepts_filtered_sweep(small, tmp_path):
    points = ex.sweep(small, [take_top_k, "mmr"], trials=1)
    points.to_parquet(tmp_path / "points.parquet")
    figure = ex.plot(points.query("strategy == 'take_top_k'"))
    assert [trace.name for trace in figure.data] == ["Frontier", "take_top_k"]
    assert list(figure.data[1].y) == points.query("strategy == 'take_top_k'")["div_c"].tolist()
    assert figure.update_layout(title="Mine").layout.title.text == "Mine"


def test_plot_draws_every_named_chart(small):
    with pytest.raises(ex.InputError, match="chart must be one of") as error:
        ex.plot(small, "pie")
    names = str(error.value).removeprefix("chart must be one of ").partition(";")[0].split(", ")
    titles = {ex.plot(small, name, strategies="dum", panel="first", trials=1).layout.title.text for name in names}
    assert len(titles) == len(names) > 12
    with pytest.raises(ex.InputError, match="plot takes"):
        ex.plot(ex.simulate(small))


def test_report_accepts_custom_strategy(small, tmp_path):
    report = ex.report(small, strategy=take_top_k, strategies="dum", trials=1)
    assert report.title == "No clear gain in variety" and "leaves category coverage unchanged" in report.details
    assert report._repr_html_().startswith("<iframe") and "<script" not in report._repr_html_()
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text() == report.html


def test_caveats_warn_at_callers_line(sample):
    tables = synthetic.generate_tables(120, 300)
    data = ex.load(tables["interactions"][["user", "item"]], items=tables["items"])
    with pytest.warns(ex.Caveat) as recorded:
        table = ex.simulate(data, trials=1)
    assert [str(warning.message) for warning in recorded] == table.attrs["caveats"] and recorded[0].filename == __file__
    assert "No ratings were found" in table.attrs["caveats"][-1]
    with warnings.catch_warnings(action="error", category=ex.Caveat):
        ex.simulate(sample)


@pytest.mark.parametrize("name", [name for name in ex.__all__ if name.islower() and name != "load"])
def test_help_describes_every_parameter_and_setting(name):
    function = getattr(ex, name)
    parameters = list(inspect.signature(function).parameters)
    if "settings" in parameters:
        parameters += ex.Scenario().to_dict()
    text = pydoc.render_doc(function)
    assert [parameter for parameter in parameters if not re.search(rf"^ +\**{parameter}: \w", text, re.M)] == []


def test_plot_of_compare_shows_changes_from_relevance_only(small):
    rows = ex.compare(small, "relevance,mmr,dum", trials=1)
    coverage = rows.query("table == 'strategies' and mean_steps == 5").set_index("strategy")["div_c"]
    relative = ex.plot(rows).data[1]
    assert relative.y == ("MMR", "DUM")
    assert relative.x == pytest.approx((coverage[1:] / coverage["relevance"] - 1).tolist())
    assert ex.plot(rows.query("strategy != 'relevance'")).data[1].x == pytest.approx(coverage[1:].tolist())
    with pytest.raises(ex.InputError, match="table is 'strategies'"):
        ex.plot(rows.assign(table="alpha"))
