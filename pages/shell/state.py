"""The state of one browser tab, from which its controls, results, link and downloads all derive.

Tabs share only the public data sets.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from explore_core.analysis.constraints import ConstrainedScenario
from explore_core.analysis.impressions.log_categories import complete_categories
from explore_core.analysis.panel import MATCH_LABELS, PANEL_SETTINGS
from explore_core.analysis.study import Study, get_study
from explore_core.cache import LRUCache
from explore_core.cli import launch
from explore_core.config.scenario import MEAN_STEPS, SETTINGS, Policy, Scenario
from explore_core.config.strategies import is_placeholder
from explore_core.data import synthetic
from explore_core.data.dataset import Dataset
from explore_core.data.downloads import DOWNLOADS, is_downloaded
from explore_core.data.files import File
from explore_core.data.impressions import ImpressionLog
from explore_core.data.loading import SAMPLE, DatasetName, load
from explore_core.data.tables import Table
from explore_core.errors import InputError
from explore_core.reporting.choice_file import Choice, ChoiceFile, parse_choice_file
from pages.shell.draft import Draft
from pages.shell.training import TrainingJob
from pages.shell.view import MAX_PINS, PARSERS, View, normalize_policy

_DEFAULT_SYNTHETIC = f"synthetic:{synthetic.DEFAULT_USERS}"
_public_data = LRUCache(4)


def load_public_data(name: str) -> Dataset:
    """Return the public data set `name`. The name may come from a browser, so it is never read as a path."""
    return _public_data.get_or_compute(name, partial(load, DatasetName(name)))


def parse_control_value(name: str, value: Any) -> Any:
    """Return a control's `value` for the setting `name`. An invalid number raises an InputError naming the control."""
    setting = MEAN_STEPS if name == "mean_steps" else SETTINGS[name]
    return value if setting.choices else setting.parse_value(setting.label, value)


def normalize_source(source: str) -> str:
    """Return `source` with the default user count added to a bare `synthetic`."""
    return _DEFAULT_SYNTHETIC if source == "synthetic" else source


def _get_source_name(arguments: Sequence[str], digest: str) -> str:
    """Return a data set's name in a link: its public name, which works on any server, or else `own:DIGEST`."""
    flag, name, *other_arguments = arguments if len(arguments) > 1 else ("--data", SAMPLE)
    is_public = flag == "--data" and not other_arguments and name.split(":")[0] in (SAMPLE, "synthetic", *DOWNLOADS)
    return normalize_source(name) if is_public else f"own:{digest}"


def _get_data_source(data: Dataset) -> str:
    return f"own:{data.digest}" if data.private else _get_source_name(data.arguments, data.digest)


def _get_view_fields(choice: Choice) -> dict[str, Any]:
    """Return the View fields that show a choice's criteria. A file without criteria leaves the View as it is."""
    if not choice.assessment:
        return {}
    criteria = choice.criteria
    against = criteria.against
    return {
        "max_recall_loss": criteria.max_recall_loss,
        "against": normalize_policy(against) if against and not is_placeholder(against.strategy) else None,
        "panel": criteria.panel,
        "searched": tuple(strategy.name for strategy in criteria.strategies if not is_placeholder(strategy)),
    }


class Lengths(NamedTuple):
    """Uploaded session lengths, and the column that was chosen for them."""

    table: Table
    column: str = ""


@dataclass
class Tab:
    """The state of one browser tab. The link holds `source`, `requested` and `view`."""

    source: str
    """A public data set's name, `synthetic:USERS`, or `own:DIGEST`."""
    requested: Scenario
    """Its explicit settings are those that the user chose. `scenario` is the nearest that the data allows."""
    view: View = field(default_factory=View)
    draft: Draft = field(default_factory=Draft)
    opened: ChoiceFile | None = None
    lengths: Lengths | None = None
    data: Dataset | None = None
    playing: bool = False
    training: TrainingJob | None = None
    errors: list[str] = field(default_factory=list)
    link: dict[str, str] | None = None
    """The query parameters that were last read from the URL or written to it."""

    @property
    def study(self) -> Study:
        """The Study of the open data set."""
        assert self.data
        return get_study(self.data)

    def constrain_scenario(self) -> ConstrainedScenario:
        """Return the requested settings over the data's defaults, and the reasons for any that the data overrides."""
        if not self.data:
            return ConstrainedScenario(self.requested, [])
        return self.study.constrain_scenario(self.study.create_scenario().replace(**self.requested.explicit_settings))

    @property
    def scenario(self) -> Scenario:
        """The scenario that the pages simulate."""
        return self.constrain_scenario().scenario

    def get_allowed_choices(self, name: str) -> dict[str, str]:
        """Return the choices of the setting `name` that the data allows, with their labels."""
        setting = SETTINGS[name]
        if not setting.choices:
            return {}
        scenario = self.scenario
        return {
            choice: setting.get_label(choice)
            for choice in setting.choices
            if not self.data or not self.study.constrain_scenario(scenario.replace(**{name: choice})).reasons
        }

    @property
    def panel(self) -> list[str]:
        """The readings and interests that restrict the panel, without those that the data does not allow."""
        allowed = {choice for name in PANEL_SETTINGS for choice in self.get_allowed_choices(name)}
        return [choice for choice in self.view.panel if choice in allowed or choice in MATCH_LABELS]

    @property
    def impressions(self) -> ImpressionLog | None:
        """The uploaded log, or else the open data set's. A log without categories gets those of that data set."""
        log = self.draft.impressions or (self.data.impressions if self.data else None)
        return complete_categories(log, self.data) if log and self.data else log

    @property
    def control_arm(self) -> str | None:
        """The chosen control arm, or None for the default if the current log has no arm of that name."""
        log = self.impressions
        is_known = log and "arm" in log.rows and self.view.control_arm in log.rows["arm"].cat.categories
        return self.view.control_arm if is_known else None

    @contextmanager
    def record_errors(self) -> Iterator[None]:
        """Add the message of an InputError from the enclosed code to `errors`, which the page then displays."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))

    def update_settings(self, **changes: Any) -> None:
        """Change settings. If a value is invalid, nothing changes, and `errors` gets a message naming its control."""
        with self.record_errors():
            parsed = {name: parse_control_value(name, value) for name, value in changes.items()}
            self.requested = self.requested.replace(**parsed)

    def adopt_policy(self, policy: Policy) -> None:
        """Set the strategy, its own parameters and the list length from `policy`, and no other setting."""
        current = self.scenario.policy
        values = {name: getattr(policy, name) for name in ("strategy", *policy.strategy.params, "k")}
        self.update_settings(**{name: value for name, value in values.items() if value != getattr(current, name)})

    def update_view(self, **changes: Any) -> None:
        """Change fields of the View."""
        self.view = replace(self.view, **changes)

    def create_setter(self, name: str) -> Callable[[Any], None]:
        """Return the change handler for the control of the setting or View field `name`."""
        update = self.update_view if name in PARSERS else self.update_settings
        return lambda value: update(**{name: value})

    def pin_policy(self) -> None:
        """Pin the current policy, or add a message to `errors` if that would exceed MAX_PINS."""
        pins = tuple(dict.fromkeys((*self.view.pins, normalize_policy(self.scenario.policy))))
        if len(pins) > MAX_PINS:
            self.errors.append(f"Not pinned: the limit is {MAX_PINS} settings. Unpin one on Tune, under Pinned.")
        else:
            self.update_view(pins=pins)

    def unpin_policy(self, policy: Policy) -> None:
        """Remove `policy` from the pins."""
        self.update_view(pins=tuple(pin for pin in self.view.pins if pin != policy))

    def start_training(self) -> None:
        """Start to train DGRec for the current scenario, unless a training is in progress."""
        if self.data and not self.training:
            self.training = TrainingJob(self.study, self.scenario)
            self.training.start()

    def switch_source(self, source: str) -> None:
        """Select the data set `source`. The next `open_data` loads it."""
        self.source = source

    def get_sources(self) -> dict[str, str]:
        """Return the data sets that need no download or upload, with their labels."""
        synthetic_source = self.source if self.source.startswith("synthetic:") else _DEFAULT_SYNTHETIC
        sources = {SAMPLE: "MovieLens sample", synthetic_source: "Synthetic news"}
        for name, download in DOWNLOADS.items():
            if name in _public_data or is_downloaded(name):
                sources[name] = download.label
        for source, data in self._get_custom_data().items():
            sources.setdefault(source, f"{data.name} ({'uploaded' if data.private else 'served'})")
        return sources

    def apply_uploads(self) -> None:
        """Switch to the Data page's files if they have changed and form a valid data set."""
        previous_data = self.draft.data
        self.draft.load()
        if self.draft.data and self.draft.data is not previous_data:
            self.switch_source(_get_data_source(self.draft.data))
        elif previous_data and not self.draft.data and self.source == _get_data_source(previous_data):
            self.switch_source(create_initial_tab().source)

    def open_data(self) -> None:
        """Set `data` to the data set that `source` names. Raise an InputError if it is not available."""
        self.data = None
        if self.source not in self.get_sources():
            label = DOWNLOADS[self.source].label if self.source in DOWNLOADS else None
            remedy = f"Download {label}" if label else "It was not a public data set: upload the same files"
            raise InputError(
                f"The data behind this link or saved choice is missing. {remedy} on the Data page, "
                f"or choose another data set."
            )
        self.data = self._get_custom_data().get(self.source) or load_public_data(self.source)

    def open_choice(self, file: File) -> None:
        """Adopt the settings, criteria and data set of the choice in `file`. Raise an InputError if it is invalid."""
        choice_file = parse_choice_file(file.read_bytes(), file.name)
        choice = choice_file.choice
        self.requested = choice.scenario
        self.show_choice(choice_file)
        if not self.data or self.data.digest != choice.data_digest:
            self.switch_source(_get_source_name(choice.data_arguments, choice.data_digest))

    def show_choice(self, file: ChoiceFile) -> None:
        """Make Tune show the saved choice in `file`, with its criteria."""
        self.opened = file
        self.update_view(subject="sidebar", view="decision", **_get_view_fields(file.choice))

    @property
    def reopened(self) -> ChoiceFile | None:
        """The opened choice, or None while the data, a setting or a criterion differs from it."""
        if not self.opened or not self.data:
            return None
        choice = self.opened.choice
        is_same_view = self.view == replace(self.view, **_get_view_fields(choice))
        is_unchanged = is_same_view and self.data.digest == choice.data_digest and self.scenario == choice.scenario
        return self.opened if is_unchanged else None

    def _get_custom_data(self) -> dict[str, Dataset]:
        """Return the data sets of the command line and of this tab's uploads, by source."""
        served_data = launch.initial_state.data if launch.initial_state else None
        return {_get_data_source(data): data for data in (served_data, self.draft.data) if data}


def create_initial_tab() -> Tab:
    """Return the state of a new tab: the command line's data, settings and choice, or the defaults."""
    initial = launch.initial_state
    if not initial:
        return Tab(SAMPLE, Scenario())
    tab = Tab(_get_data_source(initial.data), initial.scenario)
    if initial.choice_file:
        tab.show_choice(initial.choice_file)
    return tab


def get_tab() -> Tab:
    """Return the state of the tab whose script is running."""
    if "tab" not in st.session_state:
        st.session_state.tab = create_initial_tab()
    return st.session_state.tab
