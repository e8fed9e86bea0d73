"""The strategies and the user in plain, vectorised NumPy, straight from docs/model.md.

They share no code with the engine. The tests use them as truth. `relevance` is sorted
best first, `membership` is items × categories, `distance` is items × items, and `history` holds consumed positions.
"""

import numpy as np


def compute_distances(features, kind):
    a, b = features[:, None, :], features[None, :, :]
    with np.errstate(invalid="ignore", divide="ignore"):
        if kind == "jaccard":
            return np.nan_to_num(1 - np.minimum(a, b).sum(2) / np.maximum(a, b).sum(2))
        if kind == "cosine":
            norm = np.linalg.norm(features, axis=1)
            return np.where(
                norm[:, None] + norm > 0, 1 - np.nan_to_num(features @ features.T / np.outer(norm, norm)), 0
            )
        p = {"euclidean": 2, "minkowski": 3}[kind]
        return np.nan_to_num((np.abs(a - b) ** p).sum(2) / np.sort((features**p).sum(1))[-2:].sum()) ** (1 / p)


def compute_div_d(distance, items):
    return distance[np.ix_(items, items)].sum() / (len(items) - 1) if len(items) > 1 else 0.0


def find_remaining(relevance, history):
    remaining = np.ones(len(relevance), bool)
    remaining[history] = False
    return np.flatnonzero(remaining)


def _scale_values(values):
    low, span = values.min(), np.ptp(values)
    return (values - low) / span if span > 1e-9 else np.ones(len(values))


def _select_by_copula(relevance, gain, remaining, k, alpha, weight, floor):
    relevance, t = _scale_values(relevance[remaining]), floor + (1 - floor) * _scale_values(gain[remaining])
    with np.errstate(divide="ignore", over="ignore"):
        cost = weight * relevance**-alpha + (1 - weight) * t**-alpha if weight else -t
    top_indices = np.flatnonzero(cost <= np.partition(cost, k - 1)[k - 1]) if k < len(cost) else np.arange(len(cost))
    return remaining[top_indices[np.argsort(cost[top_indices], kind="stable")[:k]]].tolist()


def select_explore_c(relevance, membership, history, k, alpha=0.5, weight=0.5, floor=0):
    gain = membership @ (~membership[history].any(axis=0)).astype(membership.dtype)
    return _select_by_copula(relevance, gain, find_remaining(relevance, history), k, alpha, weight, floor)


def select_explore_d(relevance, distance, history, k, alpha=0.5, weight=0.5, floor=0):
    basis = history or [0]
    listed = _select_by_copula(
        relevance,
        distance[basis].sum(axis=0),
        find_remaining(relevance, history if floor else basis),
        k,
        alpha,
        weight,
        floor,
    )
    return listed if history or floor else [*listed, 0][:k]


def select_dum(relevance, membership, history, k):
    """An item adds a category exactly if it is the first one left in that category."""
    remaining = find_remaining(relevance, history)
    has = membership.T > 0
    has[:, history] = False
    listed = np.unique(has.argmax(axis=1)[has.any(axis=1)])[:k].tolist()
    return listed + [i for i in remaining[: 2 * k].tolist() if i not in listed][: k - len(listed)]


def select_greedily(relevance, history, k, score):
    """`score(listed)` rates every item; −inf means that it cannot be picked. Also returns the closest margin."""
    listed, margin = [], np.inf
    for _ in range(min(k, len(relevance) - len(history))):
        remaining = find_remaining(relevance, history + listed)
        values = score(listed)[remaining]
        if np.isfinite(values.max()):
            margin = min([margin, *(values.max() - np.sort(values)[-2:-1])])
        listed.append(int(remaining[values.argmax()]))
    return listed, margin


def create_mmr_scorer(relevance, distance, weight):
    return lambda listed: (
        weight * relevance - (1 - weight) * (1 - distance[listed]).max(axis=0) if listed else relevance
    )


def create_msd_scorer(relevance, distance, weight):
    return lambda listed: weight * relevance + (1 - weight) * distance[listed].mean(axis=0) if listed else relevance


def create_dpp_scorer(relevance, distance, weight):
    """By whole determinants, with no Cholesky."""

    def score_items(listed):
        if not listed:
            return relevance
        base = np.linalg.det(1 - distance[np.ix_(listed, listed)])
        volume = np.array(
            [np.linalg.det(1 - distance[np.ix_([*listed, i], [*listed, i])]) for i in range(len(relevance))]
        )
        adds_volume = (volume > 1e-4 * base) & (base > 1e-13)
        gain = 2 * weight * np.log(1 + 4 * relevance) + (1 - weight) * np.log(np.where(adds_volume, volume, 1))
        return np.where(adds_volume, gain, -np.inf)

    return score_items


def create_ssd_scorer(relevance, features, weight, window=9):
    """With explicit vectors. Each pick's basis vector is its own residual, and only the last few are projected out."""
    unit = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)

    def compute_residuals(bases):
        return unit - unit @ np.transpose(bases) @ bases if bases else unit

    def score_items(listed):
        bases = []
        for item in listed:
            new = compute_residuals(bases[-(window - 1) :])[item]
            bases.append(new / np.linalg.norm(new) if new @ new > 1e-4 else 0 * new)
        norm = np.linalg.norm(compute_residuals(bases[-window:]), axis=1)
        return weight * relevance + (1 - weight) * np.where(norm > 0.01, norm, 0)

    return score_items


def create_calibrated_scorer(relevance, membership, past, weight):
    shares = membership / np.maximum(membership.sum(axis=1, keepdims=True), 1)
    p = shares[past].sum(axis=0) / max(shares[past].sum(), 1e-12)
    is_positive = p > 0

    def score_items(listed):
        q = (shares[listed].sum(axis=0) + shares)[:, is_positive] / (len(listed) + 1)
        return weight * relevance - (1 - weight) * (
            p[is_positive] * np.log(p[is_positive] / (0.99 * q + 0.01 * p[is_positive]))
        ).sum(axis=1)

    return score_items


def select_xquad(relevance, gain, history, k, weight):
    remaining = find_remaining(relevance, history)
    return remaining[
        np.argsort(-(weight * relevance[remaining] + (1 - weight) * _scale_values(gain[remaining])), kind="stable")[:k]
    ].tolist()


# The weight of each position, given the list's preferences and the position that triggered the user's interest.
CHOICES = {
    "whole": lambda u, trigger: 1 + 4 * u,
    "position": lambda u, trigger: u / np.arange(1, len(u) + 1),
    "first": lambda u, trigger: np.arange(len(u)) == trigger,
}


def simulate_session(next_list, preferences, choice, scale, shape, rng, pickiness=1, repeats_items=True):
    """Return the lists shown and the items consumed, with a coin for every item read.

    `next_list(history)` gives a list, or without `repeats_items`, `next_list(history, items shown so far)`.
    """
    lists, history, removed = [], [], []
    while len(removed) < len(preferences):
        lists.append(shown := next_list(history) if repeats_items else next_list(history, removed))
        step, listed = len(history), preferences[shown]
        quit_hazard = 1 - np.exp((step / scale) ** shape - ((step + 1) / scale) ** shape)
        quits, interested = rng.random(len(shown)) < quit_hazard, rng.random(len(shown)) < listed**pickiness
        trigger = np.argmax(quits | interested)
        if quits[trigger] or not interested[trigger]:
            break
        weights = np.cumsum(choice(listed, trigger))
        history.append(shown[np.searchsorted(weights, rng.random() * weights[-1], "right")])
        removed += history[-1:] if repeats_items else shown
    return lists, history


def compute_fractional_coverage(membership, items):
    shares = membership / np.maximum(membership.sum(axis=1, keepdims=True), 1)
    return np.mean(1 - np.prod(1 - shares[items], axis=0))


def compute_fractional_gains(membership, history):
    before = compute_fractional_coverage(membership, history)
    return np.array(
        [compute_fractional_coverage(membership, [*history, item]) - before for item in range(len(membership))]
    )


def select_explore_f(relevance, membership, history, k, alpha=0.5, weight=0.5, floor=0, removed=()):
    gains = compute_fractional_gains(membership, history).round(12)
    return _select_by_copula(relevance, gains, find_remaining(relevance, [*history, *removed]), k, alpha, weight, floor)


def select_category_cap(relevance, membership, history, k, limit):
    remaining, listed = find_remaining(relevance, history).tolist(), []
    for item in remaining:
        if len(listed) < k and (membership[[*listed, item]].sum(axis=0) <= limit).all():
            listed.append(item)
    return listed + [item for item in remaining if item not in listed][: k - len(listed)]


def compute_ndcg(shown, liked, k):
    actual = sum(1 / np.log2(position + 2) for position, item in enumerate(shown) if item in liked)
    return actual / sum(1 / np.log2(position + 2) for position in range(min(k, len(liked))))
