"""Categories for a log that was read without any, from a data set or a choice file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import pandas as pd

from explore_core.data.categories import build_matrix
from explore_core.data.dataset import Dataset
from explore_core.data.diagnostics import Note
from explore_core.data.impressions import ImpressionLog

MAX_UNKNOWN_SHARE = 0.1
"""If a larger share of a log's items has no category, the result carries a caveat."""


def lacks_categories(log: ImpressionLog) -> bool:
    """Return whether `log` has item ids but no category for any of them."""
    return log.has_item_ids and not log.categories.nnz


def attach_categories(log: ImpressionLog, categories: Mapping[str, Sequence[str]], source_name: str) -> ImpressionLog:
    """Return `log`, which must have item ids, with `categories` by item id. `source_name` is named in the notes."""
    members = pd.DataFrame(
        [(item, category) for item in log.item_ids for category in categories.get(item, ())],
        columns=["item", "category"],
        dtype="str",
    )
    notes, unknown = log.notes, log.item_ids.difference(members["item"])
    if len(unknown):
        text = f"{log.name}: {len(unknown):,} of its {len(log.item_ids):,} items have no category in {source_name}"
        is_caveat = len(unknown) > MAX_UNKNOWN_SHARE * len(log.item_ids)
        notes += (Note("assumed", text, len(unknown), tuple(unknown[:3]), is_caveat),)
    return replace(log, categories=build_matrix(members, log.item_ids)[0], notes=notes)


_completed_logs: WeakKeyDictionary[ImpressionLog, dict[str, ImpressionLog]] = WeakKeyDictionary()


def complete_categories(log: ImpressionLog, data: Dataset) -> ImpressionLog:
    """Return `log`, with the categories of `data` if it lacks any. The last result is cached while `log` is alive."""
    if not lacks_categories(log):
        return log
    completed = _completed_logs.get(log, {}).get(data.digest)
    if completed is None:
        rows = zip(log.item_ids, data.items.get_indexer(log.item_ids), strict=True)
        completed = attach_categories(
            log, {item: data.get_categories(row) for item, row in rows if row >= 0}, data.name
        )
        _completed_logs[log] = {data.digest: completed}
    return completed
