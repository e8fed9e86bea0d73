"""The roles of each table's columns, and the column names that suggest them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

ROLES = {
    "interactions": ("user", "item", "rating", "time", "count", "session", "clicked"),
    "items": ("item", "categories", "title"),
    "scores": ("user", "item", "score"),
    "heldout": ("user", "item", "rating", "time", "count", "clicked"),
    "embeddings": ("item", "vector"),
    "impressions": ("user", "list", "position", "clicked", "item", "categories", "session", "time", "arm"),
    "lengths": ("length", "sessions"),
}
REQUIRED_COUNT = {"interactions": 2, "heldout": 2, "scores": 3, "impressions": 4}
"""How many of a table's first roles must be present, if more than one."""
KEYED_BY_ITEM = ("items", "embeddings")


def _add_id_suffix(words: str) -> str:
    return " ".join(f"{word}id" for word in words.split()) + f" {words}"


_ALIAS_TEXT = {
    "user": _add_id_suffix("user customer member visitor account client reviewer listener reader person")
    + " uid username",
    "item": _add_id_suffix("item movie film product video song track book article content game artist")
    + " iid sku isbn asin parentasin itemids items recommendations recommendeditems",
    "rating": "rating ratings stars starrating userrating bookrating rate overall grade vote liked clicked label score",
    "time": "timestamp time datetime date ts createdat eventtime ratedat unixreviewtime",
    "count": "count counts plays playcount playcounts clicks click clickcount views listens quantity",
    "session": _add_id_suffix("session visit") + " usersession",
    "categories": "categories category genres genre tags tag topics topic class labels categoryname categoryid feat",
    "title": "title name itemtitle itemname movietitle productname producttitle",
    "list": _add_id_suffix("list request exposure slate impression pageview"),
    "position": "position pos slot rank",
    "clicked": "clicked click isclick isclicked selected clicks label",
    "arm": "arm variant expgroup experimentgroup experimentarm abgroup testgroup group treatment bucket",
    "vector": "embedding embeddings vector vectors emb itememb features factors",
    "length": "length lengths sessionlength sessionlengths steps itemsconsumed itemsviewed items nitems numitems "
    "clicks views",
    "sessions": "sessions sessioncount nsessions numsessions frequency freq count",
    "score": "score scores prediction predicted predictedrating predictedscore pred relevance est probability rating",
}
ALIASES = {role: text.split() for role, text in _ALIAS_TEXT.items()}
"""The normalised column names of each role, most specific first."""
KNOWN_NAMES = {"id"}.union(*ALIASES.values())


def normalize_name(name: str) -> str:
    """Return a column's `name` without case, spacing, punctuation or RecBole's type suffix."""
    name = unicodedata.normalize("NFKC", name).strip().lower()
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name)


def find_column(names: Sequence[str], name: str) -> int | None:
    """Return the index of `name` in `names`, by its exact or else its normalised spelling, or None."""
    if name in names:
        return names.index(name)
    return next((index for index, other in enumerate(names) if normalize_name(other) == normalize_name(name)), None)


def find_candidates(kind: str, names: Sequence[str]) -> dict[str, list[int]]:
    """Return, for each role of a table of `kind` that `names` suggest, the indices of its columns, best first."""
    by_name, by_last_part = defaultdict(list), defaultdict(list)
    for index, name in enumerate(names):
        by_name[normalize_name(name)].append(index)
        if "." in name:  # A nested field such as `input.userId` counts only if no whole name matches.
            by_last_part[normalize_name(name.rpartition(".")[2])].append(index)
    extra_aliases = {"item": ["id"]} if kind in KEYED_BY_ITEM else {}
    if "feature" in by_name:  # RecTools writes a row of id, feature and value for each feature.
        extra_aliases["categories"] = ["value"]
    candidates = {}
    for role in ROLES[kind]:
        aliases = ALIASES[role] + extra_aliases.get(role, [])
        for indices in (by_last_part, by_name):
            if matches := [index for alias in aliases for index in indices.get(alias, ())]:
                candidates[role] = matches
    return candidates
