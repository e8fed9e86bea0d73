"""A setting's label, help, range and validation, which the sidebar, the command line and the library share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from explore_core.errors import InputError


@dataclass(frozen=True)
class Setting:
    """A number of type `kind` from `low` to `high` inclusive, or one of `choices`. If `optional`, also None."""

    label: str
    help: str
    kind: type = float
    low: float = 0
    high: float = 0
    choices: Mapping[str, Any] = field(default_factory=dict)
    """Maps each allowed name to its label, or to a registry entry that has a `label`."""
    optional: bool = False

    def get_label(self, choice: str) -> str:
        """Return the display label of `choice`, a key of `choices`."""
        entry = self.choices[choice]
        return entry if isinstance(entry, str) else entry.label

    def describe_values(self, default: object = None) -> str:
        """Return sentences for help text that state the allowed values, and `default` unless it is None."""
        allowed = f"One of {', '.join(self.choices)}." if self.choices else f"From {self._format_range()}."
        return allowed if default is None else f"{allowed} Default: {default}."

    def _format_range(self) -> str:
        return f"{self.low:,.10g} to {self.high:,.10g}"

    def parse_value(self, name: str, value: Any) -> Any:
        """Return `value` converted to the setting's type. A string is parsed as on a command line.

        Raises:
            InputError: If `value` is not allowed. The message calls the setting `name`.
        """
        if self.optional and (value is None or (isinstance(value, str) and not value)):
            return None
        if self.choices:
            if isinstance(value, str) and value.strip().lower() in self.choices:
                return value.strip().lower()
            raise InputError(f"{name} must be one of {', '.join(self.choices)}; got {value!r}.")
        try:
            number = float(value) if isinstance(value, Real | str) and not isinstance(value, bool) else math.nan
        except ValueError, OverflowError:
            number = math.nan
        if not self.low <= number <= self.high or (self.kind is int and number != int(number)):
            expected = "a whole number" if self.kind is int else "a number"
            raise InputError(f"{name} must be {expected} from {self._format_range()}; got {value}.")
        return self.kind(number)


def number_field(default: float | None, label: str, help: str, low: float, high: float, kind: type = float) -> Any:
    """Return a dataclass field for a numeric setting, which is optional if `default` is None."""
    return field(default=default, metadata={"setting": Setting(label, help, kind, low, high, optional=default is None)})


def choice_field(default: Any, label: str, help: str, choices: Mapping[str, Any]) -> Any:
    """Return a dataclass field for a setting with named `choices`, which is optional if `default` is None."""
    setting = Setting(label, help, str, choices=choices, optional=default is None)
    return field(default=default, metadata={"setting": setting})


def check_range(limits: Any) -> tuple[float, float] | None:
    """Return the score range `limits` as two floats, or None if it is None.

    Raises:
        InputError: If `limits` is not a pair of finite numbers in ascending order.
    """
    if limits is None:
        return None
    try:
        low, high = map(float, limits)
    except TypeError, ValueError, OverflowError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"The score range must be two numbers, the lower first; got {limits}.")
    return low, high
