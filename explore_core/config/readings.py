"""The registry of readings: which item a user consumes once one has interested them.

A row is all that a new reading needs. It becomes a setting, joins the panel, and Lookahead can plan for it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """The user takes the item that interested them with probability `direct`. Otherwise they take any item of the list,
    in proportion to (base + slope · preference) / position^(decay · position_bias). See `engine/user_model.py`."""

    label: str
    readers: str
    """For the name of a strategy that plans for them."""
    summary: str
    direct: float = 0.0
    base: float = 0.0
    slope: float = 1.0
    decay: float = 0.0


READINGS = {
    "whole": Reading(
        "Takes any item (the paper)",
        "whole-list readers",
        "Once interested, they take any item of the list, even one that they never read.",
        base=1.0,
        slope=4.0,
    ),
    "position": Reading(
        "Favours the top of the list",
        "top readers",
        "Once interested, they take any item of the list, but mostly one near the top.",
        decay=1.0,
    ),
    "first": Reading(
        "Takes the first they like",
        "first-match readers",
        "They take the very item that caught their interest.",
        direct=1.0,
    ),
}
