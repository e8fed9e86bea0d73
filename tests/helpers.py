"""Small data sets and files for tests."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from explore_core import load
from explore_core.data import synthetic

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
MARKUP_STRINGS = ["<b>x</b>", "![a](b)", "=1+1", "</script><img src=x onerror=alert(1)>"]


def load_scores(scores, categories, users=2, score_range=(0, 1), **options):
    """Return a data set in which every user has the same `scores`. Both mappings are by item id."""
    rows = pd.DataFrame(
        [(f"u{u}", i, s) for u in range(users) for i, s in scores.items()], columns=["user", "item", "score"]
    )
    items = pd.DataFrame({"item": list(categories), "categories": list(categories.values())})
    return load(scores=rows, items=items, score_range=score_range, **options)


def create_random_catalogue(seed, items=40, categories=7):
    """Return descending relevances, an (items, categories) membership matrix, and that matrix as Reranker's items."""
    rng = np.random.default_rng(seed)
    relevance = np.sort(rng.random(items).astype(np.float32))[::-1].astype(float)
    membership = (rng.random((items, categories)) < 2 / categories).astype(float)
    return relevance, membership, {i: [f"c{c:04}" for c in np.flatnonzero(row)] for i, row in enumerate(membership)}


def take_top_k(scores, history, k, weight):
    """An own strategy that makes the lists of relevance only."""
    return list(scores.index[:k])


def write_file(directory, name, content, encoding="utf-8"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def extract_command(report_html):
    """Return the arguments that follow `explore` in the command of a report."""
    text = html.unescape(re.search('id="command">(.*?)</pre>', report_html, re.S)[1])
    return shlex.split(text.replace("\\\n", ""))[1:]


def create_markup_tables():
    """Return synthetic tables whose titles and categories are MARKUP_STRINGS."""
    tables = synthetic.generate_tables(40, 60, per_user=15, topics=4)
    tables["items"]["title"] = [MARKUP_STRINGS[i % len(MARKUP_STRINGS)] for i in range(60)]
    tables["items"]["categories"] = [MARKUP_STRINGS[i // 15] for i in range(60)]
    return tables
