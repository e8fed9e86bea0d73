"""The View: every option of the pages that is not a setting of the simulation, and its form in a link."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from explore_core.analysis.compare import MEAN_STEPS
from explore_core.analysis.panel import PANEL
from explore_core.config.scenario import DEFAULT_RECALL_LOSS, MAX_RECALL_LOSS, PART_OF, SETTINGS, Policy, Scenario
from explore_core.config.settings import Setting
from explore_core.config.strategies import BASELINE, Strategy
from explore_core.errors import InputError

SUBJECTS = {"best": "Best setting", "sidebar": "Sidebar's setting"}
TUNE_VIEWS = {
    "decision": "Decision",
    "who": "Who gains",
    "maps": "Maps",
    "patience": "Calibrate",
    "test": "A/B test",
    "pinned": "Pinned",
}
"""Labels by the name in a link. Released links call the Calibrate view `patience`."""
IMAGE_FORMATS = {"png": "PNG", "svg": "SVG"}
MAX_TITLE_LENGTH, MAX_PINS = 120, 12
type Parser = Callable[[str, str], Any]
"""Takes a query parameter's name and text, and returns its value or raises an InputError."""


def _create_choice_parser(choices: Any) -> Parser:
    return Setting("", "", str, choices=choices).parse_value


def _create_range_parser(low: float, high: float, kind: type = int) -> Parser:
    return Setting("", "", kind, low, high).parse_value


def _create_list_parser(parse_element: Parser, max_count: float = math.inf) -> Parser:
    def parse_list(name: str, text: str) -> tuple[Any, ...]:
        parts = [part for part in text.split(";") if part]
        if len(parts) > max_count:
            raise InputError(f"{name} must have at most {max_count} entries; got {len(parts)}.")
        return tuple(dict.fromkeys(parse_element(name, part) for part in parts))

    return parse_list


def _parse_text(name: str, text: str) -> str:
    return text


def _parse_title(name: str, text: str) -> str:
    return text[:MAX_TITLE_LENGTH]


def _parse_params(name: str, text: str) -> frozendict[str, Any]:
    """Parse policy settings, such as `strategy=mmr,weight=0.7`."""
    params = dict(pair.partition("=")[::2] for pair in text.split(","))
    if any(PART_OF.get(param) != "policy" for param in params):
        raise InputError(f"{name} must hold a strategy's settings, as in strategy=mmr,weight=0.7; got {text}.")
    return frozendict({param: SETTINGS[param].parse_value(param, value) for param, value in params.items()})


def _parse_policy(name: str, text: str) -> Policy:
    return Scenario(**_parse_params(name, text)).policy


def _link_field(default: Any, parser: Parser) -> Any:
    return field(default=default, metadata={"parser": parser})


@dataclass(frozen=True)
class View:
    """Each field persists across pages, and is a query parameter of the link under the same name."""

    added: tuple[str, ...] = _link_field((), _create_list_parser(SETTINGS["strategy"].parse_value))
    pins: tuple[Policy, ...] = _link_field((), _create_list_parser(_parse_policy, MAX_PINS))
    images: str = _link_field("png", _create_choice_parser(IMAGE_FORMATS))

    # Tune
    view: str = _link_field("decision", _create_choice_parser(TUNE_VIEWS))
    subject: str = _link_field("best", _create_choice_parser(SUBJECTS))
    max_recall_loss: float = _link_field(DEFAULT_RECALL_LOSS, MAX_RECALL_LOSS.parse_value)
    searched: tuple[str, ...] = _link_field((), _create_list_parser(SETTINGS["strategy"].parse_value))
    panel: tuple[str, ...] = _link_field((), _create_list_parser(PANEL.parse_value))
    control_arm: str | None = _link_field(None, _parse_text)

    # Replay: without a user or a trial, it shows a typical one
    user: str | None = _link_field(None, _parse_text)
    trial: int | None = _link_field(None, _create_range_parser(1, SETTINGS["trials"].high))
    beside: str = _link_field(BASELINE.name, SETTINGS["strategy"].parse_value)
    beside_params: Mapping[str, Any] = _link_field(frozendict(), _parse_params)
    """The parameters of `beside`. One that is missing has the sidebar's value."""
    step: int = _link_field(1, _create_range_parser(1, SETTINGS["candidates"].high))

    # How it works
    top: float = _link_field(0.5, _create_range_parser(0.05, 1, float))
    consumed: int = _link_field(2, _create_range_parser(0, 20))

    # Compare
    table: str = _link_field(str(MEAN_STEPS[0]), _create_choice_parser(dict.fromkeys(map(str, MEAN_STEPS))))

    # Present: by default the report's own title, and relevance only
    title: str = _link_field("", _parse_title)
    against: Policy | None = _link_field(None, _parse_policy)  # noqa: RUF009


PARSERS: dict[str, Parser] = {option.name: option.metadata["parser"] for option in fields(View)}


def serialize_value(value: Any) -> str:
    """Return the value of a setting or of a View field as text for a link."""
    match value:
        case None:
            return ""
        case tuple():
            return ";".join(map(serialize_value, value))
        case Mapping():
            return ",".join(f"{name}={serialize_value(param)}" for name, param in value.items())
        case Policy():
            return value.to_text()
        case Strategy():
            return value.name
        case _:
            return str(value)


def normalize_policy(policy: Policy) -> Policy:
    """Return `policy` with the parameters that its strategy ignores at their defaults, so that it compares equal."""
    return _parse_policy("policy", serialize_value(policy))
