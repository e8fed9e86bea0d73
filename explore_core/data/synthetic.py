"""Seeded synthetic ratings that are free of any licence."""

import numpy as np
import pandas as pd

from explore_core.config.settings import Setting

SIZE = Setting("Synthetic users", "How many users to make up; the catalogue grows with them.", int, 20, 100_000)
DEFAULT_USERS = 600
TOPICS = (
    "Politics", "Sport", "Technology", "Business", "Food", "Travel", "Science", "Health", "Music", "Film", "History",
    "Nature", "Books", "Art", "Fashion", "Gardening", "Space", "Philosophy", "Chess", "Sailing",
)  # fmt: skip


def generate_tables(users: int, items: int, per_user: int = 60, topics: int = len(TOPICS)) -> dict[str, pd.DataFrame]:
    """Return `interactions` and `items` for the given counts, with about `per_user` ratings for each user.

    Each user has three favourite topics, reads mostly their popular items, and rates those higher.
    """
    rng = np.random.default_rng(0)
    names = np.array([*TOPICS, *(f"Topic {n + 1}" for n in range(len(TOPICS), topics))][:topics])
    share = 1 / np.arange(2, topics + 2)
    share /= share.sum()
    main = np.sort(np.concatenate([np.arange(topics), rng.choice(topics, items - topics, p=share)]))
    extra = np.where(rng.random((items, 2)) < [0.45, 0.15], rng.choice(topics, (items, 2), p=share), main[:, None])
    first, size = np.searchsorted(main, np.arange(topics)), np.bincount(main)

    user = np.repeat(np.arange(users), np.maximum(8, rng.lognormal(np.log(per_user) - 0.18, 0.6, users).astype(int)))
    favourite = rng.choice(topics, (users, 3), p=share)[user, rng.choice(3, len(user), p=[0.5, 0.3, 0.2])]
    is_favourite = rng.random(len(user)) < 0.8
    topic = np.where(is_favourite, favourite, rng.choice(topics, len(user), p=share))
    item = first[topic] + (size[topic] * rng.random(len(user)) ** 2).astype(int)
    rating = 2.7 + 1.3 * is_favourite + rng.normal(0, 0.5, items)[item] + rng.normal(0, 0.7, len(user))
    interactions = pd.DataFrame({"user": user, "item": item, "rating": rating.round().clip(1, 5)})
    interactions["time"] = rng.integers(1_600_000_000, 1_700_000_000, len(user))
    catalogue = pd.DataFrame({
        "item": np.arange(items),
        "title": [f"{names[topic]} story {item - first[topic] + 1}" for item, topic in enumerate(main)],
        "categories": ["|".join(dict.fromkeys(row)) for row in names[np.column_stack([main, extra])]],
    })  # fmt: skip
    return {"interactions": interactions.drop_duplicates(["user", "item"]), "items": catalogue}
