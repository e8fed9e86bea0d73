import json
import sys

import pytest

from explore_core.cli import main
from explore_core.config.strategies import STRATEGIES


@pytest.fixture(autouse=True)
def isolate_process_state(tmp_path, monkeypatch):
    """Restore the directory, `sys.path` and the strategy registry after each command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    built_in = set(STRATEGIES)
    yield
    for name in STRATEGIES.keys() - built_in:
        del STRATEGIES[name]


@pytest.fixture
def run_failing(capsys):
    def call_main(*arguments):
        assert main(arguments) == 2
        output = capsys.readouterr()
        assert output.out == "" and output.err.splitlines()[-1].startswith("explore: ")
        return output.err

    return call_main


@pytest.fixture
def run_cli(capsys):
    def call_main(*arguments):
        assert main(arguments) == 0
        output = capsys.readouterr().out
        return json.loads(output, parse_constant=pytest.fail) if "--json" in arguments else output

    return call_main
