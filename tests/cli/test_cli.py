import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, Reranker, simulate
from explore_core.cli import main
from explore_core.config.strategies import STRATEGIES
from explore_core.data import synthetic
from tests.helpers import MARKUP_STRINGS, REFERENCE, ROOT, create_markup_tables, extract_command, write_file

SMALL = ["--data", "synthetic:120"]
OWN_SCORES = [
    "--scores",
    str(REFERENCE / "scores.csv"),
    "--items",
    str(REFERENCE / "items.csv"),
    "--score-range",
    "1",
    "5",
]


def test_run_matches_simulate(run_cli, sample):
    result = run_cli("run", "--json")
    assert (result["sessions"], result["settings"]["strategy"], result["sampling"]) == (2013, "explore-c", None)
    assert result["metrics"]["div_c"] == simulate(sample).loc["div_c"].to_dict()
    assert f"{result['metrics']['recall']['mean']:.3f}" in run_cli("run")


def test_recall_is_null_without_held_out_data(run_cli):
    assert run_cli("run", *OWN_SCORES, "--json")["metrics"]["recall"] is None
    assert "Recall is not available" in run_cli("sweep", *OWN_SCORES, "--strategies", "dum")


def test_sampling_is_stated(run_cli):
    result = run_cli("run", *SMALL, "--users", "1", "--candidates", "40", "--json")
    assert result["sampling"] | {"note": ""} == {"users": 1, "of": 120, "candidates": 40, "note": ""}
    assert result["metrics"]["steps"]["low"] is None


def test_sweep_json_matches_csv(run_cli):
    points = run_cli("sweep", *SMALL, "--strategies", "mmr,dum", "--json", "--out", "points.csv")["points"]
    assert [(p["strategy"], p["weight"]) for p in points[-2:]] == [("mmr", 1), ("dum", None)]
    table = pd.read_csv("points.csv")
    assert set(table["data"] + ", " + table["protocol"]) == {"Synthetic news, standard"}
    assert [p["pareto"] for p in points] == table["pareto"].tolist()
    assert [p["metrics"]["recall"]["low"] for p in points] == pytest.approx(table["recall_low"].tolist())


def test_data_reports_counts(run_cli):
    result = run_cli("data", "--json")
    assert [result[key] for key in ("users", "items", "interactions", "categories")] == [671, 3496, 90_072, 19]
    assert result["notes"][0]["count"] == 90_072 and "Drama 1,647" in run_cli("data")


def test_compare_writes_latex_with_source(run_cli, tmp_path):
    text = run_cli(
        "compare", *SMALL, "--protocol", "paper", "--trials", "2", "--strategies", "explore-d,mmr", "--out", "t.tex"
    )
    assert "MMR (weight 0.8)" in text and r"\toprule" in (tmp_path / "t.tex").read_text()
    assert all("Synthetic news, the paper's protocol" in shown for shown in (text, (tmp_path / "t.tex").read_text()))


def test_pick_writes_what_reranker_loads(run_cli):
    result = run_cli(
        "pick", *SMALL, "--max-recall-loss", "0.1", "--strategies", "xquad", "--out", "choice.json", "--json"
    )
    assert Reranker.load("choice.json").scenario.to_dict() == result["choice"]


def test_pick_leads_with_the_range_over_the_panel(run_cli):
    arguments = ["pick", *SMALL, "--max-recall-loss", "0.3", "--strategies", "xquad"]
    whole, narrow = run_cli(*arguments, "--json"), run_cli(*arguments, "--json", "--panel", "first,position,scores")
    gains = [row["gain"] for row in whole["panel"]]
    assert list(whole)[:2] == ["summary", "range"] and len(gains) == 6
    assert (whole["range"]["least_gain"], whole["range"]["most_gain"]) == (min(gains), max(gains))
    assert f"{min(gains):.0%} to {max(gains):.0%}, depending on how people read" in run_cli(*arguments).splitlines()[0]
    assert [row["reading"] for row in narrow["panel"]] == ["position", "first"]
    assert whole.keys() >= {"verdict", "summary", "choice", "tied", "metrics", "finalists", "settings", "sessions"}


def test_report_escapes_markup_and_its_command_reproduces_it(run_cli, tmp_path):
    for kind, table in create_markup_tables().items():
        table.to_csv(f"my {kind}.csv", index=False)
    data = ["--data", "my interactions.csv", "--items", "my items.csv", "--header", "items=1", "--encoding", "utf-8"]
    settings = ["--mean-steps", "7", "--trials", "9", "--floor", "0.1", "--panel", "first", "--strategies", "dum"]
    title = f"-{MARKUP_STRINGS[3]}" * 3
    run_cli("report", *data, *settings, f"--title={title}", "--against", "floor=,k=5", "--out", "first.html")
    first = (tmp_path / "first.html").read_text()
    body = first[: first.index("<script>")]
    assert "<b>x</b>" not in body and "<img src" not in body and "&lt;b&gt;x&lt;/b&gt;" in body
    assert first.count("</script>") == 2
    assert "Compared with EXPLORE-C (weight 0.5, α 0.5, k 5), EXPLORE-C (weight 0.5, α 0.5, floor 0.1, k 10)" in body
    run_cli(*extract_command(first))
    assert (tmp_path / "report.html").read_text() == first


@pytest.mark.parametrize(
    "name", ["distance=euclidean", "seed=1", "trials=5", "mean_steps=20", "reading=first", "hat=1"]
)
def test_against_rejects_non_policy_settings(run_failing, name):
    message = run_failing("report", *SMALL, "--against", f"strategy=mmr,{name}")
    assert "against accepts only policy settings" in message and f"got '{name.partition('=')[0]}'" in message


@pytest.mark.parametrize(
    ("against", "expected"),
    [
        ("mmr", {"strategy": "mmr", "weight": 0.8, "k": 7}),
        ("strategy=explore-d,weight=0.6", {"weight": 0.6, "alpha": 0.5}),
        ("weight=0.6", {"strategy": "explore-c", "weight": 0.6, "alpha": 3}),
    ],
)
def test_against_fills_omitted_parameters(run_cli, against, expected):
    result = run_cli("run", *SMALL, "--weight", "0.1", "--alpha", "3", "--k", "7", "--against", against, "--json")
    assert expected.items() <= result["against"].items()


def test_every_command_prints_caveats(run_cli, tmp_path):
    tables = synthetic.generate_tables(120, 300)
    tables["interactions"][["user", "item"]].to_csv("clicks.csv", index=False)
    tables["items"].to_csv("items.csv", index=False)
    data, expected = ["--data", "clicks.csv", "--items", "items.csv", "--trials", "1"], "No ratings were found"
    for command in (["run"], *([name, "--strategies", "dum"] for name in ("sweep", "compare", "pick"))):
        assert expected in run_cli(*command, *data) and expected in " ".join(
            run_cli(*command, *data, "--json")["caveats"]
        )
    assert expected in run_cli("data", *data, "--json")["caveats"][0]
    assert (
        expected in run_cli("report", *data, "--strategies", "dum")
        and expected in (tmp_path / "report.html").read_text()
    )


def test_parsing_flags_override_detection(run_cli, tmp_path):
    write_file(tmp_path, "ratings.csv", "a,x,5\na,y,2\nb,x,3\nb,y,1\n")
    write_file(tmp_path, "items.csv", "export,of,today\nitem,title,categories\nx,Ь,Да+Нет\ny,Я,Да\n", "koi8-r")
    write_file(tmp_path, "vectors.csv", "item,v0,v1\nx,1,0\ny,0.5,0.5\n")
    flags = "--header interactions=0 --header items=2 --encoding items=koi8-r --category-separator + --liked-from 2"
    data = "--data ratings.csv --items items.csv --embeddings vectors.csv"
    result = run_cli("data", *data.split(), *flags.split(), "--features", "embeddings", "--json")
    assert (result["interactions"], result["category_sizes"]) == (4, {"Да": 2, "Нет": 1})
    assert [note["count"] for note in result["notes"] if "liked" in note["text"]] == [3]


def test_data_fits_weibull_to_log(run_cli):
    rng = np.random.default_rng(0)
    lengths = (5 * rng.weibull(1.2, 3000)).astype(int)
    visit = np.repeat(np.arange(len(lengths)), lengths)
    row = np.arange(len(visit))
    clicks = {"user": visit % 500, "item": row % 997, "timestamp": 1_600_000_000 + 9000 * visit + 20 * row}
    pd.DataFrame(clicks).to_csv("clicks.csv", index=False)
    actual = run_cli("data", "--data", "clicks.csv", "--json")["patience"]
    assert [actual["scale"], actual["shape"]] == pytest.approx([5, 1.2], rel=0.1)
    assert f"--scale {actual['scale']:g} --shape {actual['shape']:g}" in run_cli("data", "--data", "clicks.csv")


def test_flags_may_precede_command(run_cli):
    assert run_cli(*SMALL, "--k", "3", "run", "--json")["settings"]["k"] == 3


@pytest.mark.parametrize("out", ["exports/scores.csv", "exports/../exports/items.csv", "link.csv"])
def test_no_input_is_overwritten(run_failing, tmp_path, out):
    directory = shutil.copytree(
        REFERENCE, tmp_path / "exports", ignore=shutil.ignore_patterns("*.md", "*.jsonl", "mean*")
    )
    (tmp_path / "link.csv").symlink_to(directory / "scores.csv")
    before = (tmp_path / out).read_bytes()
    for data in (["--data", "exports"], ["--scores", "exports/scores.csv", "--items", "exports/items.csv"]):
        assert "will not be overwritten" in run_failing("sweep", *data, "--out", out)
    assert (tmp_path / out).read_bytes() == before


@pytest.mark.parametrize("command", ["sweep", "compare", "pick", "report"])
def test_unsupported_suffix_is_rejected_before_loading(run_failing, command):
    assert "cannot write f.pdf" in run_failing(command, "--data", "nowhere", "--out", "f.pdf")


def start_cli(directory, *arguments):
    environment, command = os.environ | {"PYTHONPATH": str(ROOT)}, [sys.executable, "-m", "explore_core", *arguments]
    return subprocess.Popen(command, cwd=directory, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_output_file_is_written_when_stdout_is_closed(tmp_path):
    with start_cli(tmp_path, "pick", *SMALL, "--trials", "1", "--strategies", "dum", "--out", "p.json") as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read() and process.wait() == 0
    assert Reranker.load(tmp_path / "p.json").scenario.k == 10


def test_sigint_ends_uninterruptible_work(tmp_path):
    """Like compiled code, this endless sum never runs Python's signal handler."""
    code = "import itertools\ndef stuck(s, h, k, w):\n    print('in', flush=True)\n    sum(itertools.count())"
    write_file(tmp_path, "own.py", code)
    # A test run in the background ignores SIGINT, which the child process would inherit.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start_cli(tmp_path, "run", *SMALL, "--strategy-file", "own.py", "--strategy", "stuck")
    signal.signal(signal.SIGINT, previous_handler)
    with process:
        try:
            assert any(line.endswith(b"in\n") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT and b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


STRATEGY_FILE_SOURCE = """
from os.path import samefile as imported

def Top(scores, history, k, weight):
    print("chatter")
    return _first(scores, history, k, weight)

def _first(scores, history, k, weight):
    return list(scores.index[:k])

def helper(scores):
    return scores
"""


def test_custom_strategy_works_in_every_command(run_cli, tmp_path):
    write_file(tmp_path, "my own.py", STRATEGY_FILE_SOURCE)
    own = [*SMALL, "--trials", "1", "--strategy-file", "my own.py"]
    metrics = run_cli("run", *own, "--strategy", "top", "--json")["metrics"]
    assert metrics["div_c"]["difference"] == metrics["recall"]["difference"] == 0 < metrics["recall"]["mean"]
    assert [name for name, strategy in STRATEGIES.items() if strategy.function] == ["top"]
    assert {point["strategy"] for point in run_cli("sweep", *own, "--strategies", "top", "--json")["points"]} == {"top"}
    assert "Compared with top (weight 0.5)" in run_cli("report", *own, "--against", "top", "--strategies", "dum")
    first = (tmp_path / "report.html").read_text()
    del STRATEGIES["top"]
    run_cli(*extract_command(first))
    assert (tmp_path / "report.html").read_text() == first


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f(:", "SyntaxError: invalid syntax (own.py, line 1)"),
        ("\nimport nothing_of_the_kind", "own.py failed at line 2 with ModuleNotFoundError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def f(scores, k): pass", "defines no strategy"),
        ("def f(s, h, k, w): return 1 / 0", "at step 1, the strategy f raised ZeroDivisionError"),
    ],
)
def test_strategy_file_error_gives_one_message(run_failing, tmp_path, code, expected):
    write_file(tmp_path, "own.py", code)
    assert expected in run_failing("run", *SMALL, "--strategy-file", "own.py", "--strategy", "f")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", 0),
        ("alpha", -1),
        ("k", 0),
        ("k", 2.5),
        ("weight", float("nan")),
        ("scale", float("inf")),
        ("strategy", "best"),
        ("mean_steps", 0),
        ("trials", "many"),
    ],
)
def test_invalid_setting_gives_same_message_in_every_interface(capsys, small, name, value):
    messages = set()
    for call_library in (lambda: simulate(small, **{name: value}), lambda: Reranker({"a": "x"}, **{name: value})):
        with pytest.raises(InputError, match=f"^{name} must be") as error:
            call_library()
        messages.add(f"explore: {error.value}\n")
    assert main(["run", f"--{name.replace('_', '-')}", str(value)]) == 2
    assert messages == {capsys.readouterr().err}


@pytest.mark.parametrize(
    "line",
    [
        "fly",
        "run --bogus",
        "run --out x",
        "run --data nowhere",
        "run --items nowhere",
        "run --scale 3 --mean-steps 4",
        "run --data synthetic:0",
        "run --score-range 1 5",
        "run --columns who",
        "run --columns hat=x",
        "sweep --strategies ,",
        "pick --out missing/choice.json",
        "report --against colour=red",
        "run --trials 10000",
        "--port x",
        "--port 80 run",
        "pick --panel skimming",
        "run --strategy-file nowhere.py",
        "data --header x",
        "run --data .",
        "sweep --data synthetic:20 --scheduler nonsense://x",
    ],
)
def test_bad_input_exits_2_with_one_message(run_failing, line):
    run_failing(*line.split())
