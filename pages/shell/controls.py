"""Widgets that display the tab's state and report changes to it.

A browser sends every widget's value with each rerun, and that value may be stale, so no value is ever written to a
widget. A change is a value that differs from the last one that the same widget sent. When the state changes for any
other reason, a widget with a new key replaces the old one. Changes do not depend on Streamlit's callbacks, which the
next rerun could interrupt.

The `draw_` functions share these parameters:
    name: Identifies the control within the tab. The widget's key is `NAME--NUMBER`.
    label: The text above the widget.
    value: The current value, from the tab's state.
    on_change: Called with the new value at the start of the next rerun.
    options: Maps each value to its label.
    **widget_options: Passed to the Streamlit widget.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

type Action = Callable[[], object]
type ChangeHandler = Callable[[Any], object]


@dataclass
class _Widget:
    key: str
    initial_value: Any
    last_sent_value: Any
    labels: Sequence[str]
    on_change: ChangeHandler


@dataclass
class _Registry:
    current: dict[str, _Widget] = field(default_factory=dict)
    replaced: dict[str, _Widget] = field(default_factory=dict)
    """A replaced widget may still be on the screen and send a change."""
    pending_actions: list[Action] = field(default_factory=list)
    widget_count: int = 0


def _get_registry() -> _Registry:
    return st.session_state.setdefault("controls", _Registry())


def apply_events() -> None:
    """Call the handlers of the widgets that changed since the last rerun, then those of the clicked buttons."""
    registry, sent_values = _get_registry(), st.session_state.to_dict()
    for widget in (*registry.replaced.values(), *registry.current.values()):
        if sent_values.get(widget.key, widget.last_sent_value) != widget.last_sent_value:
            widget.last_sent_value = sent_values[widget.key]
            widget.on_change(widget.last_sent_value)
    while registry.pending_actions:
        registry.pending_actions.pop(0)()


def _register_widget(name: str, value: Any, on_change: ChangeHandler, labels: Sequence[str] = ()) -> _Widget:
    """Return the widget for `name`, which is a new one if `value` or `labels` differ from the browser's."""
    registry = _get_registry()
    widget = registry.current.get(name)
    if not widget or widget.last_sent_value != value or widget.labels != labels:
        if widget:
            registry.replaced[name] = widget
        registry.widget_count += 1
        widget = registry.current[name] = _Widget(f"{name}--{registry.widget_count}", value, value, labels, on_change)
    widget.on_change = on_change
    return widget


def draw_slider(
    name: str,
    label: str,
    value: float,
    on_change: ChangeHandler,
    low: float,
    high: float,
    step: float,
    **widget_options: Any,
) -> None:
    """Draw a slider from `low` to `high`. The range extends to include a `value` outside it."""
    widget = _register_widget(name, value, on_change, [f"{low} to {high}"])
    low, high = min(low, widget.initial_value), max(high, widget.initial_value)
    st.slider(label, low, high, value, step, key=widget.key, **widget_options)


def draw_select_slider(
    name: str, label: str, value: float, on_change: ChangeHandler, stops: Iterable[float], **widget_options: Any
) -> None:
    """Draw a slider over unevenly spaced `stops`. A `value` that is not among them becomes one more."""
    widget = _register_widget(name, value, on_change)
    stops = sorted({*stops, widget.initial_value})
    st.select_slider(label, stops, value, "{:,g}".format, key=widget.key, **widget_options)


def draw_number_input(name: str, label: str, value: float, on_change: ChangeHandler, **widget_options: Any) -> None:
    """Draw a number input."""
    st.number_input(label, value=value, key=_register_widget(name, value, on_change).key, **widget_options)


def draw_text_input(name: str, label: str, value: object, on_change: ChangeHandler, **widget_options: Any) -> None:
    """Draw a text input. Optional numbers use it too, because a number input with a value cannot be emptied."""
    text = "" if value is None else str(value)
    st.text_input(label, text, key=_register_widget(name, text, on_change).key, **widget_options)


def draw_toggle(name: str, label: str, value: bool, on_change: ChangeHandler, **widget_options: Any) -> None:
    """Draw a toggle."""
    st.toggle(label, value, key=_register_widget(name, value, on_change).key, **widget_options)


def _index_by_label[T](options: Mapping[T, str]) -> dict[str, T]:
    return {label: option for option, label in options.items()}


def _register_choice[T](name: str, value: T, on_change: ChangeHandler, options: Mapping[T, str]) -> _Widget:
    """Register a widget that sends the label of one option."""
    values = _index_by_label(options)

    def handle_label(label: str) -> None:
        if label in values:
            on_change(values[label])

    return _register_widget(name, options[value], handle_label, list(values))


def draw_select[T](
    name: str, label: str, value: T, on_change: ChangeHandler, options: Mapping[T, str], **widget_options: Any
) -> None:
    """Draw a drop-down list."""
    widget = _register_choice(name, value, on_change, options)
    st.selectbox(label, widget.labels, widget.labels.index(options[value]), key=widget.key, **widget_options)


def draw_segments[T](
    name: str, label: str, value: T, on_change: ChangeHandler, options: Mapping[T, str], **widget_options: Any
) -> None:
    """Draw a row of buttons of which exactly one is selected."""
    widget = _register_choice(name, value, on_change, options)
    st.segmented_control(label, widget.labels, default=options[value], required=True, key=widget.key, **widget_options)


def draw_multiselect[T](
    name: str,
    label: str,
    selected: Iterable[T],
    on_change: ChangeHandler,
    options: Mapping[T, str],
    **widget_options: Any,
) -> None:
    """Draw a list of which several options can be `selected`. `on_change` receives a tuple."""
    values = _index_by_label(options)
    selected_labels = [options[value] for value in selected if value in options]

    def handle_labels(labels: list[str]) -> None:
        on_change(tuple(values[label] for label in labels if label in values))

    widget = _register_widget(name, selected_labels, handle_labels, list(values))
    widget_options = {"wrap": False, "select_all": False} | widget_options
    st.multiselect(label, widget.labels, selected_labels, key=widget.key, **widget_options)


def draw_button(name: str, label: str, action: Action, **widget_options: Any) -> None:
    """Draw a button with the key `name`. `action` runs in the next rerun, after the other widgets' changes."""
    st.button(label, key=name, on_click=_get_registry().pending_actions.append, args=(action,), **widget_options)


def watch_event(name: str, sent_value: Any, on_change: ChangeHandler) -> None:
    """Call `on_change` when the component with the key `name` sends another value than `sent_value`."""
    _get_registry().current[name] = _Widget(name, sent_value, sent_value, (), on_change)
