"""Prints the measured tables of docs/impressions.md: python -m benchmarks.impressions"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.forecast import measure_forecast_error
from explore_core.analysis.impressions.ab_test import compare_means
from explore_core.analysis.impressions.calibration import calibrate_on_log
from explore_core.analysis.impressions.log_analysis import LogAnalysis, analyze_log
from explore_core.analysis.study import Study
from explore_core.data.loading import load, load_impressions
from tests.impression_user import TrueUser, simulate_generic_log

TEST_COUNT, USERS_PER_ARM, SESSIONS_PER_USER, POPULATION_SIZE = 200, 250, 3, 20_000
TREATMENT_SCALE_FACTOR = 1.2
ROW_COUNT, ITEM_COUNT = 10_000_000, 20_000


def _create_items(item_count: int) -> pd.DataFrame:
    return pd.DataFrame({"item": range(item_count), "categories": [f"c{item % 17}" for item in range(item_count)]})


def reproduce_real_experiment(args: argparse.Namespace) -> None:
    """Print the estimates for each arm of the 3bij3 experiment, and the differences between the two."""
    analysis = analyze_log(load_impressions(args.real_log))
    rows = []
    for name, group in {**{arm.arm: arm for arm in analysis.arms}, "Both": analysis}.items():
        counts = (f"{count:,}" for count in (group.user_count, group.session_count, group.list_count))
        rows.append([name, *counts, f"{group.click_decay:.3f}", *(f"{mean:.3f}" for mean in group.metrics["mean"])])
    differences = analysis.arms[1].metrics[["difference", "difference_low", "difference_high"]].to_numpy()
    rows.append(["Difference", "", "", "", "", *("{:.3f} ({:.3f} to {:.3f})".format(*row) for row in differences)])
    print_table(["Arm", "Users", "Sessions", "Lists", "Click decay", "Steps", "Categories"], rows)


def _analyze_test(true_user: TrueUser, users_per_arm: int, seed: int) -> LogAnalysis:
    """Simulate and analyse an A/B test whose treatment makes users stay longer."""
    control = simulate_generic_log(true_user, users_per_arm, SESSIONS_PER_USER, [seed, 0])
    treated_user = replace(true_user, scale=TREATMENT_SCALE_FACTOR * true_user.scale)
    treatment = simulate_generic_log(treated_user, users_per_arm, SESSIONS_PER_USER, [seed, 1])
    treatment["user"] += users_per_arm
    rows = pd.concat([control.assign(arm="control"), treatment.assign(arm="treatment")], ignore_index=True)
    return analyze_log(load_impressions(rows, _create_items(rows["item"].max() + 1)))


def _check_intervals(study: Study, true_user: TrueUser, population: LogAnalysis, seed: int) -> dict[str, bool]:
    """Return, for one simulated test, whether each interval holds its true value and whether an A/A test alarms."""
    analysis = _analyze_test(true_user, USERS_PER_ARM, seed)
    control, true_control = analysis.production, population.production
    assert true_control.patience and true_control.click_decay
    cases = {
        "Click decay": (control.intervals["click_decay"], true_control.click_decay),
        "Weibull λ of the clicks": (control.intervals["scale"], true_control.patience.scale),
        "Weibull γ of the clicks": (control.intervals["shape"], true_control.patience.shape),
    }
    for metric, row in analysis.arms[1].metrics.iterrows():
        true_change = population.arms[1].metrics.at[metric, "change"]
        cases[f"Change in `{metric}`"] = ((row["change_low"], row["change_high"]), true_change)
    calibration = calibrate_on_log(study, study.create_scenario(), control)
    for name in ("position_bias",) if true_user.scale_spread else ("position_bias", "scale", "shape"):
        cases[f"Calibrated `{name}`"] = (calibration.intervals[name], getattr(true_user, name))
    results = {name: low <= truth <= high for name, ((low, high), truth) in cases.items()}
    results["The feed is right"] = control.feed == true_user.feed
    for metric, values in control.user_means.items():
        difference, _ = compare_means(values.to_numpy()[::2], values.to_numpy()[1::2])
        results[f"A/A false alarm in `{metric}`"] = difference.sign != 0
    return results


def measure_interval_coverage(args: argparse.Namespace) -> None:
    """Print how often the 95% intervals hold the truth, which is a parameter or the value in a very large test."""
    study, columns = Study(load("synthetic:120")), {}
    true_users = {
        "Items repeat": TrueUser(),
        "No repeats": TrueUser(feed="no-repeat"),
        "λ differs by user": TrueUser(scale_spread=0.6),
    }
    for index, (name, true_user) in enumerate(true_users.items()):
        seeds = range(index * (TEST_COUNT + 1), (index + 1) * (TEST_COUNT + 1))
        population = _analyze_test(true_user, POPULATION_SIZE, seeds[0])
        columns[name] = pd.DataFrame(_check_intervals(study, true_user, population, seed) for seed in seeds[1:]).mean()
    shares = pd.DataFrame(columns).reindex(columns["Items repeat"].index).map("{:.1%}".format, na_action="ignore")
    print_table([f"Share of {TEST_COUNT} tests", *shares], shares.fillna("").itertuples())


def _time_formats(directory: Path) -> Iterator[list[str]]:
    """Yield, by file format, the times for a log of ROW_COUNT rows and for as many distinct interactions."""
    user_count, rng = 2000, np.random.default_rng(0)
    part = simulate_generic_log(TrueUser(), user_count, SESSIONS_PER_USER, 0).sort_values(["session", "list"])
    parts = [part.assign(user=part["user"] + copy * user_count) for copy in range(ROW_COUNT // len(part) + 1)]
    log = pd.concat(parts, ignore_index=True)[:ROW_COUNT]
    log["item"] = (log["item"] + 31 * log["user"]) % ITEM_COUNT
    log["arm"] = pd.Categorical.from_codes(log["user"] % 2, ["control", "treatment"])
    interactions = log[["user"]].assign(item=np.arange(ROW_COUNT) * 7 % ITEM_COUNT)
    interactions["rating"] = rng.integers(1, 6, ROW_COUNT)
    interactions["time"] = rng.integers(1_600_000_000, 1_700_000_000, ROW_COUNT)
    for name, table in {"log": log.astype({"clicked": int}), "interactions": interactions}.items():
        table.to_csv(directory / f"{name}.csv", index=False)
        table.to_parquet(directory / f"{name}.parquet")
    del log, parts, interactions, table
    items = _create_items(ITEM_COUNT)
    for suffix in ("csv", "parquet"):
        times = [time.process_time()]
        load(directory / f"interactions.{suffix}", items=items)
        times.append(time.process_time())
        impressions = load_impressions(directory / f"log.{suffix}", items)
        times.append(time.process_time())
        analyze_log(impressions)
        loading, reading, analysing = np.diff([*times, time.process_time()])
        seconds = (f"{value:.1f}" for value in (loading, reading, analysing))
        yield [suffix, *seconds, f"{(reading + analysing) / loading:.2f}"]


def measure_speed(args: argparse.Namespace) -> None:
    """Print the CPU time to read and analyse a large log, against that to load as many interactions."""
    with tempfile.TemporaryDirectory() as directory:
        header = ["CPU seconds", "Load interactions", "Read the log", "Analyse it", "Log over interactions"]
        print_table(header, _time_formats(Path(directory)))


if __name__ == "__main__":
    parts = {
        "real": reproduce_real_experiment,
        "intervals": measure_interval_coverage,
        "forecast": measure_forecast_error,
        "speed": measure_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--real-log", help="the impression log of the 3bij3 experiment; without it that part is skipped"
    )
    parser.add_argument("--cases", help="write the cases of the part `forecast` to this CSV file")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for part in options.only:
        if part != "real" or options.real_log:
            parts[part](options)
