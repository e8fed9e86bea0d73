"""Every `sh` and `python` block of the manual runs, and every link in it resolves.

A page's blocks share a namespace and a directory of small tables. A Python block that starts with `# NAME.py` is saved
as that file, and an expression that is followed by a literal in a comment must equal it. What would install, serve or
take minutes is followed only until its arguments are accepted.
"""

import argparse
import ast
import re
import runpy
import shlex
import shutil
import sys
import textwrap
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from explore_core import cli
from explore_core.cli import launch
from explore_core.config import strategy_file
from explore_core.config.strategies import STRATEGIES
from explore_core.data import downloads, synthetic
from explore_core.models import sample
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
USERS, ITEMS = 60, 90


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A directory of small tables, with a subdirectory that replaces any download."""
    directory = tmp_path_factory.mktemp("tables")
    generated = synthetic.generate_tables(USERS, ITEMS, per_user=20, topics=8)
    heldout = generated["interactions"].sample(frac=0.2, random_state=0)
    scores = pd.MultiIndex.from_product([range(USERS), range(ITEMS)], names=["user", "item"]).to_frame()
    liked = scores.index.isin(pd.MultiIndex.from_frame(heldout.query("rating >= 4")[["user", "item"]]))
    scores["score"] = np.random.default_rng(0).normal(size=len(scores)) + 2 * liked
    (directory / "download").mkdir()
    for name, table in {"ratings": generated["interactions"].drop(heldout.index), "items": generated["items"]}.items():
        table.to_csv(directory / "download" / f"{name}.csv", index=False)
        table.to_csv(directory / f"{name}.csv", index=False)
    scores.to_csv(directory / "scores.csv", index=False)
    heldout.to_csv(directory / "heldout.csv", index=False)
    return directory


def run_python(code, namespace):
    if match := re.match(r"# (\w+\.py)\n", code):
        Path(match[1]).write_text(code, encoding="utf-8")
        return
    for statement in ast.parse(code).body:
        expected = re.search(r"  # ([\[{('\d].*|True)$", code.splitlines()[statement.end_lineno - 1])
        if expected and isinstance(statement, ast.Expr):
            assert eval(ast.unparse(statement), namespace) == ast.literal_eval(expected[1])
        else:
            exec(ast.unparse(statement), namespace)


class ArgumentsAccepted(Exception):
    """A benchmark has parsed its arguments."""


def check_benchmark(module, arguments, patch):
    def parse_arguments(parser):
        assert parser.parse_known_args(arguments)[1] == []
        raise ArgumentsAccepted

    if "parse_args(" not in Path(find_spec(module).origin).read_text(encoding="utf-8"):
        assert not arguments
        return
    patch.setattr(argparse.ArgumentParser, "parse_args", parse_arguments)
    patch.delitem(sys.modules, module, raising=False)
    with pytest.raises(ArgumentsAccepted):
        runpy.run_module(module, run_name="__main__")


def check_install(arguments):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for flag, argument in zip(["", *arguments], arguments, strict=False):
        assert flag != "-r" or (ROOT / argument).is_file()
        assert all(set(match.split(",")) <= extras.keys() for match in re.findall(r"\[(.*)\]", argument))


def run_command(command, patch):
    while re.fullmatch(r"[A-Z_]+=.*", command[0]):
        command = command[1:]
    match [Path(command[0]).name, *command[1:]]:
        case ["explore", *arguments]:
            assert cli.main(arguments) == 0
        case ["python", "-m", module, *arguments] if module.startswith("benchmarks."):
            check_benchmark(module, arguments, patch)
        case ["python", "-m", module]:
            runpy.run_module(module, run_name="__main__")
        case ["python", script]:
            runpy.run_path(script, run_name="__main__")
        case ["make", *targets]:
            assert set(targets) <= set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
        case ["pip", "install", *arguments]:
            check_install(arguments)
        case ["streamlit", "run", *paths] | ["pytest", *paths]:
            assert all((ROOT / path).exists() for path in paths)
        case _:
            pytest.fail(f"This test cannot run: {shlex.join(command)}")


@pytest.mark.usefixtures("short_training")
@pytest.mark.filterwarnings("ignore::explore_core.errors.Caveat")
@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda p: p.name)
def test_examples_run(page, tables, tmp_path, monkeypatch):
    shutil.copytree(tables, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(
        strategy_file, "register_strategy", lambda strategy: monkeypatch.setitem(STRATEGIES, strategy.name, strategy)
    )
    monkeypatch.setattr(downloads, "fetch_archive", lambda name: tables / "download")
    monkeypatch.setattr(launch, "serve_dashboard", lambda state, port, address: None)
    monkeypatch.setattr(sample, "DEFAULT_SESSIONS", 300)
    monkeypatch.setattr(sample, "MAX_UNSAMPLED_USERS", 300)
    monkeypatch.setattr(sample, "SAMPLED_USERS", 150)  # The examples then simulate a sample of the bundled data.
    namespace = {"__name__": "example"}
    for language, block in FENCE.findall(page.read_text("utf-8")):
        # The captured output shows which block failed.
        print(block)
        assert language in ("sh", "python", "text", "json", "dockerfile"), "Name the block's language."
        if language == "python":
            run_python(textwrap.dedent(block), namespace)
        for line in block.replace("\\\n", " ").splitlines() if language == "sh" else ():
            if command := shlex.split(line, comments=True):
                with monkeypatch.context() as patch:
                    run_command(command, patch)


def read_prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def find_anchors(page):
    """Return the anchors that GitHub derives from the page's headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            broken.append(link)
    assert not broken
