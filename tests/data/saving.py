"""Ways to save a table, for the tests of reading it."""

import io
import zipfile

import numpy as np
import pandas as pd

from explore_core.data.files import wrap_bytes


def make_file(content, name="data.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    return wrap_bytes(name, content.encode() if isinstance(content, str) else content)


def make_zip(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def make_workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
    return content.getvalue()


def capture_bytes(write, *arrays, **named):
    write(content := io.BytesIO(), *arrays, **named)
    return content.getvalue()


def make_ratings(users=12, items=30, each=5):
    """Ratings from 1 to 5, of every item if there are enough."""
    row = np.arange(users * each)
    return pd.DataFrame({"user": 1 + row // each, "item": 1 + row * 7 % items, "rating": 1 + row * 3 // 2 % 5})


def make_items(items=30):
    return pd.DataFrame({"item": 1 + np.arange(items), "categories": [f"c{item % 5}" for item in range(items)]})


def make_scores(users=12, each=15):
    """Scores, each user's best first."""
    return make_ratings(users, each=each)[["user", "item"]].assign(
        score=np.tile(np.linspace(0.9, 0.2, each).round(3), users)
    )
