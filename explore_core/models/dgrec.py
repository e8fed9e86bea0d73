"""DGRec (Yang et al., WSDM 2023): one LightGCN layer with diverse neighbours, layer attention and a reweighted loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from explore_core import progress
from explore_core.engine.candidates import Rankings, create_rules
from explore_core.models.candidates import build_from_factors, predict_scores
from explore_core.models.factors import Factors
from explore_core.models.split import build_matrix, mark_last_fraction

DIMENSIONS, NEIGHBOURS, NEGATIVES, BETA = 32, 20, 4, 0.9
LEARNING_RATE, WEIGHT_DECAY = 0.05, 8e-8
BATCHES, MAX_EPOCHS, EPOCHS_WITHOUT_GAIN = 32, 100, 10
"""An epoch has a fixed number of batches, since every step propagates the whole graph. With one batch, the attention
settles on layer 0 and ignores the graph."""
VALIDATION, VALIDATION_USERS, VALIDATION_TOP = 0.1, 2000, 50
MAX_HISTORY = 2500
"""Neighbours are chosen among at most so many of a user's items, which bounds the table of their similarities."""


class Parameters(NamedTuple):
    """The embeddings, and the matrix and vector of the layer attention."""

    embedding: np.ndarray
    """The users, then the items."""
    w: np.ndarray
    a: np.ndarray


def select_diverse_neighbours(similarity: np.ndarray, count: int) -> list[int]:
    """Return `count` indices j, chosen greedily to maximise Σ_i max_j `similarity[i, j]`."""
    selected: list[int] = []
    for _ in range(count):
        totals = similarity.sum(axis=1)
        totals[selected] = -1
        selected.append(int(totals.argmax()))
        similarity = np.maximum(similarity, similarity[selected[-1]])
    return selected


def compute_category_weights(categories: sparse.csr_array) -> np.ndarray:
    """Return (1 − β) / (1 − β^n) for each item, n being the size of its rarest category."""
    rarity = (
        categories.multiply(1 / np.maximum(categories.sum(axis=0), 1)).max(axis=1).toarray() if categories.nnz else 0
    )
    size = 1 / np.maximum(rarity, np.full(categories.shape[0], 1 / categories.shape[0]))
    return (1 - BETA) / (1 - BETA**size)


def build_graph(rated: sparse.csr_array, distances: Callable[[np.ndarray], np.ndarray] | None) -> sparse.csr_array:
    """Return the normalised adjacency of users and items. Without `distances`, users keep all their items."""
    scaled = rated.multiply(np.maximum(rated.sum(axis=1), 1)[:, None] ** -0.5)
    scaled = scaled.multiply(np.maximum(rated.sum(axis=0), 1) ** -0.5).tocsr()
    chosen = scaled.copy()
    for user in np.flatnonzero(np.diff(scaled.indptr) > NEIGHBOURS) if distances else ():
        progress.report("DGRec: choosing neighbours", user / rated.shape[0])
        first, last = scaled.indptr[user : user + 2]
        sampled = np.arange(first, last, -(-(last - first) // MAX_HISTORY))
        kept = sampled[select_diverse_neighbours(1 - distances(scaled.indices[sampled]), NEIGHBOURS)]  # type: ignore[misc]
        chosen.data[first:last] = 0
        chosen.data[kept] = scaled.data[kept]
    chosen.eliminate_zeros()
    return sparse.block_array([[None, chosen], [scaled.T, None]], format="csr")


def propagate_embeddings(parameters: Parameters, edges: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mixed embedding, layer 1 less layer 0, and layer 1's share, a softmax over the two layers."""
    change = edges @ parameters.embedding - parameters.embedding
    share = special.expit(change @ (parameters.w @ parameters.a))[:, None]
    return parameters.embedding + share * change, change, share


def compute_loss_and_gradient(
    parameters: Parameters, edges: sparse.csr_array, users: int, user: np.ndarray, item: np.ndarray, weight: np.ndarray
) -> tuple[float, Parameters]:
    """Return the weighted BPR loss and its gradient.

    Each row of `item` holds a positive and then its negatives. The rows are sorted by `user`.
    """
    mixed, change, share = propagate_embeddings(parameters, edges)
    scores = np.einsum("nd,ncd->nc", mixed.take(user, axis=0), mixed[users:].take(item, axis=0))
    misranking = special.expit(scores[:, 1:] - scores[:, :1])
    weight = weight[:, None] / misranking.size
    score_gradients = np.column_stack([-(weight * misranking).sum(axis=1), weight * misranking])
    start = np.searchsorted(user, np.arange(users + 1)) * item.shape[1]
    by_pair = sparse.csr_array(
        (score_gradients.ravel(), item.ravel().view(np.int32), start), shape=(users, len(mixed) - users)
    )
    by_mixed = np.vstack([by_pair @ mixed[users:], by_pair.T @ mixed[:users]])
    by_logit = (by_mixed * change).sum(axis=1, keepdims=True) * share * (1 - share)
    by_change, by_query = share * by_mixed + by_logit * (parameters.w @ parameters.a), change.T @ by_logit[:, 0]
    gradient = Parameters(
        by_mixed - by_change + edges.T @ by_change, np.outer(by_query, parameters.a), parameters.w.T @ by_query
    )
    return -float((weight * np.log(1 - misranking + 1e-300)).sum()), gradient


def train_model(
    rows: pd.DataFrame,
    users: int,
    categories: sparse.csr_array,
    distances: Callable[[np.ndarray], np.ndarray],
    seed: int,
    diverse: bool = True,
) -> Factors:
    """Train with Adam until Recall on a validation part of `rows` stops rising, and return the best factors.

    `distances(items)` returns their pairwise distances. Without `diverse`, the network is a plain LightGCN.
    """
    rng, items = np.random.default_rng([seed, 2]), categories.shape[0]
    is_validation = mark_last_fraction(rows["user"].to_numpy(), rng.random(len(rows)), VALIDATION)
    rated, validation = (
        build_matrix(rows[~is_validation], 1.0, (users, items)),
        build_matrix(rows[is_validation], 1.0, (users, items)),
    )
    validation_users = np.sort(rng.permutation(np.flatnonzero(np.diff(validation.indptr)))[:VALIDATION_USERS])
    edges = build_graph(rated, distances if diverse else None)
    user, positive = (rows.loc[~is_validation, column].to_numpy(np.uint32) for column in ("user", "item"))
    weight = compute_category_weights(categories)[positive] if diverse else np.ones(len(positive))
    weight /= weight.mean()

    def compute_recall(factors: Factors) -> float:
        top = build_from_factors(
            factors, validation_users, rated[validation_users], create_rules("rank", None, VALIDATION_TOP)
        )
        listed = sparse.csr_array(
            (np.ones(len(top.items)), top.items, top.offsets), shape=(len(validation_users), items)
        )
        return float(
            (listed.multiply(validation[validation_users]).sum(axis=1) / validation[validation_users].sum(axis=1)).sum()
        )

    # With W and a at zero their gradients vanish, and the layers stay mixed equally.
    shapes: tuple[tuple[int, ...], ...] = ((users + items, DIMENSIONS), (DIMENSIONS, DIMENSIONS), (DIMENSIONS,))
    parameters = Parameters(*(rng.normal(0, 0.1 * (diverse or part == 0), shape) for part, shape in enumerate(shapes)))
    moments = [(np.zeros_like(value), np.zeros_like(value)) for value in parameters]
    recalls: list[float] = []
    for step in range(1, BATCHES * MAX_EPOCHS + 1):
        progress.report(f"DGRec: epoch {len(recalls) + 1}, until it no longer improves", len(recalls) / MAX_EPOCHS)
        batch = np.sort(rng.integers(0, len(user), -(-len(user) // BATCHES)))
        item = rng.integers(0, items, (len(batch), 1 + NEGATIVES), np.uint32)
        item[:, 0] = positive[batch]
        gradients = compute_loss_and_gradient(parameters, edges, users, user[batch], item, weight[batch])[1]
        for value, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            gradient += WEIGHT_DECAY * value
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            value -= LEARNING_RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        if step % BATCHES == 0:
            factors = Factors(*np.split(propagate_embeddings(parameters, edges)[0], [users]))
            recalls.append(compute_recall(factors) if len(validation_users) else 0)
            if recalls[-1] == max(recalls):
                best = factors
            if np.argmax(recalls) < len(recalls) - EPOCHS_WITHOUT_GAIN:
                break
    return best


def rank_by_model(model: Factors, candidates: Rankings, users: np.ndarray) -> np.ndarray:
    """Return each user's ranks in the order of the model's scores, end to end. `users` are indices into the data."""
    order = np.empty_like(candidates.items)
    for user in range(len(users)):
        progress.report("Ranking candidates", user / len(users))
        rows = slice(*candidates.offsets[user : user + 2])
        order[rows] = np.argsort(-predict_scores(model, users[[user]])[0, candidates.items[rows]], kind="stable")
    return order
