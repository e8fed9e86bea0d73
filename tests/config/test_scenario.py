import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explore_core import InputError, Scenario
from explore_core.cli.arguments import parse_pairs
from explore_core.config.control import resolve_control_policy
from explore_core.config.migration import FORMAT_VERSION, migrate_settings
from explore_core.config.strategies import STRATEGIES

CHANGES = {"protocol": "paper", "model": "svd", "trials": 3, "k": 4, "shape": 0.7, "strategy": "mmr"}


@given(st.permutations(list(CHANGES)), st.integers(0, 6))
def test_scenario_is_independent_of_construction_order(order, count):
    stepwise = Scenario()
    for name in order[:count]:
        stepwise = stepwise.replace(**{name: CHANGES[name]})
    assert stepwise == Scenario(**{name: CHANGES[name] for name in order[:count]}) == Scenario(**stepwise.to_dict())
    assert pickle.loads(pickle.dumps(stepwise)) == stepwise


def test_protocol_preset_applies_only_while_selected():
    paper = Scenario(k=4).replace(protocol="paper")
    assert (paper.model, paper.trials, paper.k) == ("mf", 20, 4)
    assert paper.replace(protocol="standard") == Scenario(k=4)


def test_with_policy_replaces_only_the_policy():
    scenario, other = Scenario(mean_steps=9, trials=7, distance="cosine"), Scenario(strategy="mmr", k=3, seed=5)
    combined = scenario.with_policy(other.policy)
    assert (combined.policy, combined.user, combined.population, combined.measure) == (
        other.policy,
        scenario.user,
        scenario.population,
        scenario.measure,
    )


def test_migration_preserves_version_1_defaults():
    old = Scenario(**migrate_settings({"weight": 0.9}, 1))
    assert (old.scaling, old.policy.gain_floor, old.reading, old.interest) == ("stretch", 0, "whole", "scores")
    assert Scenario(**migrate_settings({"weight": 0.9}, "2")) == Scenario(weight=0.9)
    with pytest.raises(InputError, match="upgrade"):
        migrate_settings({}, FORMAT_VERSION + 1)


def test_mean_steps_replaces_an_earlier_scale():
    assert Scenario(scale=3, shape=0.7).replace(mean_steps=9) == Scenario(shape=0.7, mean_steps=9)


@pytest.mark.parametrize("strategy", list(STRATEGIES))
def test_policy_text_round_trips_through_against(strategy):
    expected = Scenario(strategy=strategy, weight=0.37, k=4)
    treatment = Scenario(strategy=strategy, weight=0.9, alpha=3, floor=0.2, plan="first")
    control = resolve_control_policy(treatment, parse_pairs("--against", [expected.policy.to_text()]))
    assert Scenario().with_policy(control).canonical == expected.canonical
