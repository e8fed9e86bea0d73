"""Decides which column has each role and which rows count, and asks where a table allows two readings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explore_core.data import cells, columns, limits
from explore_core.data.diagnostics import AmbiguityError, Note, Option
from explore_core.data.overrides import Overrides
from explore_core.data.tables import Table
from explore_core.errors import InputError

_MAX_OPTIONS = 12
_EVENT_NAMES = "event eventtype eventname action actiontype behavior behaviortype behaviour interactiontype type"
_ROW_TYPE_NAMES = {
    "interactions": _EVENT_NAMES,
    "heldout": _EVENT_NAMES,
    "scores": "model modelname algorithm algo method recommender run variant",
    "items": "feature featurename attribute property",
}
"""The names of a column that says what each row records."""


def check_stated_columns(overrides: Overrides, tables: Mapping[str, Table]) -> None:
    """Raise InputError unless every column that `overrides` names is in one of `tables`, which are keyed by kind."""
    stated = []
    for key, name in overrides.columns.items():
        kind, _, role = key.rpartition(".")
        if role not in (columns.ROLES.get(kind, ()) if kind else columns.ALIASES):
            raise InputError(f"Unknown role '{key}'; use one of {', '.join(columns.ALIASES)}, or the form items.title.")
        stated.append((name, f"for the {role}", [k for k in tables if kind in ("", k) and role in columns.ROLES[k]]))
    for key in (*overrides.keep_rows, *overrides.drop_rows):
        kind, name = _split_filter_key(key)
        stated.append((name, "to select rows by", [k for k in tables if kind in ("", k)]))
    for name, purpose, kinds in stated:
        names = [other for kind in kinds for other in tables[kind].names]
        if name and columns.find_column(names, name) is None:
            raise InputError(f"There is no column '{name}' {purpose}; there are: {', '.join(names[:20]) or 'none'}.")


def assign_roles(table: Table, overrides: Overrides) -> dict[str, list[int]]:
    """Return the candidate columns of each role once the stated columns apply, in the order of ROLES."""
    stated: dict[str, list[int]] = {}
    for role in columns.ROLES[table.kind]:
        name = overrides.get_column(table.kind, role)
        if name == "":
            stated[role] = []
        elif name and (index := columns.find_column(table.names, name)) is not None:
            stated[role] = [index]
    taken = [index for indices in stated.values() for index in indices]
    if len(set(taken)) < len(taken):
        raise InputError(f"{table.describe_column(max(taken, key=taken.count))} was chosen for two roles.")
    assigned = {role: [i for i in indices if i not in taken] for role, indices in table.candidates.items()} | stated
    return {role: assigned[role] for role in columns.ROLES[table.kind] if assigned.get(role)}


def resolve_table(table: Table, overrides: Overrides) -> Table:
    """Return `table` with its `roles` set, a row for each entry of a list of items, and only the rows that count."""
    kind, assigned = table.kind, assign_roles(table, overrides)
    for role, indices in assigned.items():
        if len(indices) > 1 and role != "title":  # A title is only displayed, so the best name decides.
            texts = {index: cells.to_text(table.cells[index]) for index in indices}
            indices[:] = [index for index in indices if pc.any(pc.not_equal(texts[index], "")).as_py()] or indices
            if not all(texts[index].equals(texts[indices[0]]) for index in indices):
                ask_column(table, role, f"{table.name} has several columns that could be the {role}.", indices)
    roles = {role: indices[0] for role, indices in assigned.items()}
    table = replace(table, roles=roles, overrides=overrides, notes=list(table.notes))
    for role in columns.ROLES[kind][: columns.REQUIRED_COUNT.get(kind, 1)]:
        if role not in table.roles and not (kind == "embeddings" and overrides.get_column(kind, role) == ""):
            problem = f"no header that names its {role} column" if table.header == 0 else f"no {role} column"
            is_log = kind == "interactions" and "clicked" in table.roles
            advice = "It looks like an impression log: give it as the impressions." if is_log else ""
            ask_column(table, role, f"{table.name} has {problem}. {advice or table.describe_layout()}")

    filters = []
    for keep, stated in ((True, overrides.keep_rows), (False, overrides.drop_rows)):
        for key, values in stated.items():
            filter_kind, name = _split_filter_key(key)
            if filter_kind in ("", kind) and (index := columns.find_column(table.names, name)) is not None:
                filters.append((index, values, keep))
    filtered = {index for index, _, _ in filters}
    type_names = () if "rating" in table.roles else _ROW_TYPE_NAMES.get(kind, "").split()
    type_indices = [index for index, name in enumerate(table.names) if columns.normalize_name(name) in type_names]
    if kind in ("interactions", "heldout", "scores"):
        table = _explode_lists(table, {*table.roles.values(), *filtered, *type_indices})
    for index, values, keep in filters:
        table = _filter_rows(table, index, values, keep)
    for index in sorted(set(type_indices) - filtered - set(table.roles.values())):
        _check_single_row_type(table, index)
    return table


def ask_column(table: Table, role: str, problem: str, indices: list[int] | None = None) -> NoReturn:
    """Raise AmbiguityError for `problem`. It offers the columns at `indices`, by default the unused, for `role`."""
    if indices is None:
        indices = sorted(set(range(len(table.names))) - set(table.roles.values()))[:_MAX_OPTIONS]
    names, key = [table.names[index] for index in indices], f"{table.kind}.{role}"
    if len(set(names)) < len(names):
        raise InputError(f"{problem} It has two columns named '{max(names, key=names.count)}'; rename one.")
    if table.kind == "lengths":
        raise InputError(f"{problem} Choose its column from {', '.join(names)}, or name one '{role}'.")
    labels = [f"{table.names[index][:60]}: {table.format_sample(index)}" for index in indices]
    options = [Option(label, {"columns": {key: name}}) for label, name in zip(labels, names, strict=True)]
    if table.header and not table.roles and not table.candidates:
        options.append(Option(f"Row {table.header} is data, not a header", {"header": {table.kind: 0}}))
    raise AmbiguityError(table.kind, f"{problem} Which column holds the {role}?" if options else problem, options)


def offer_to_drop(table: Table, role: str, number: float) -> Option:
    """Return the option that drops the rows in which `role` is `number`, however the file spells it."""
    index = table.roles[role]
    is_equal = table.parse_numbers(index) == number
    spellings = "|".join(pc.unique(cells.to_text(table.cells[index]).filter(is_equal)).to_pylist())
    label = f"Drop the rows whose {role} is {number:g} ({is_equal.sum():,} of {len(is_equal):,})"
    return Option(label, {"drop_rows": {f"{table.kind}.{table.names[index]}": spellings}})


def _split_filter_key(key: str) -> tuple[str, str]:
    kind, _, name = key.partition(".")
    return (kind, name) if kind in columns.ROLES and name else ("", key)


def _filter_rows(table: Table, index: int, values: str, keep: bool) -> Table:
    """Keep or drop the rows whose cell in column `index` is one of the `|`-separated `values`."""
    matches = pc.is_in(cells.to_text(table.cells[index]), pa.array([values, *values.split("|")]))
    remaining = table.cells.filter(matches if keep else pc.invert(matches))
    if not len(remaining):
        raise InputError(f"{table.describe_column(index)} {'never' if keep else 'always'} holds '{values}'.")
    text = f"{table.name}: rows whose '{table.names[index]}' {'is not' if keep else 'is'} '{values}'"
    if dropped_count := len(table.cells) - len(remaining):
        table.notes.append(Note("dropped", text, dropped_count))
    return replace(table, cells=remaining)


def _check_single_row_type(table: Table, index: int) -> None:
    """Ask which rows count if one user or item has several values, such as events or models, in column `index`."""
    owner = next(iter(table.roles.values()))
    pairs = pa.table({"owner": cells.to_text(table.cells[owner]), "type": cells.to_text(table.cells[index])})
    pairs = pairs.filter(pc.field("type") != "")
    if (pc.max(pairs.group_by("owner").aggregate([("type", "count_distinct")])[1]).as_py() or 0) < 2:
        return
    counts, key = pairs["type"].to_pandas().value_counts(), f"{table.kind}.{table.names[index]}"
    options = [Option(f"Only '{v}' ({n:,} rows)", {"keep_rows": {key: v}}) for v, n in counts[:_MAX_OPTIONS].items()]
    if table.kind != "scores":
        if len(counts) > 2:
            options.append(Option(f"All except '{counts.index[0]}'", {"drop_rows": {key: counts.index[0]}}))
        options.append(Option("All of them", {"drop_rows": {key: ""}}))
    question = f"{table.describe_column(index)} distinguishes {len(counts):,} kinds of rows. Which of them count?"
    raise AmbiguityError(table.kind, question, options)


def _explode_lists(table: Table, needed: set[int]) -> Table:
    """Return a row for each entry of a user's list of items. Columns outside `needed` become null."""
    lists = [index for index in table.roles.values() if cells.is_list(table.cells[index])]
    if not lists:
        return table
    sizes = [pc.list_value_length(table.cells[index]).fill_null(0).to_numpy() for index in lists]
    if table.roles["item"] not in lists or any((size != sizes[0]).any() for size in sizes):
        raise InputError(f"{table.describe_column(lists[-1])} holds lists, but not one entry for each item in its row.")
    limits.check_count(table.name, "rows", int(sizes[0].sum()), limits.MAX_ROWS)
    source_rows = np.repeat(np.arange(len(table.cells)), sizes[0])
    arrays = [pa.nulls(len(source_rows))] * len(table.names)
    for index in needed:
        column = table.cells[index]
        if index not in lists and not cells.is_number(column):
            byte_counts = pc.binary_length(cells.to_text(column)).to_numpy()
            limits.check_unpacked_size(table.name, int(byte_counts @ sizes[0].astype(np.int64)))
        arrays[index] = pc.list_flatten(column) if index in lists else column.take(source_rows)
    return replace(table, cells=pa.table(arrays, names=table.names))
