import dataclasses

import numpy as np
import pytest
from scipy import sparse

from explore_core import load, simulate
from explore_core.models import dgrec, disk_cache


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    rated = sparse.csr_array((rng.random((4, 30)) < 0.8).astype(float))
    edges = dgrec.build_graph(rated, lambda items: np.abs(items[:, None] - items) / 30)
    user = rated.nonzero()[0].astype(np.uint32)
    item = np.column_stack([rated.indices, rng.integers(0, 30, (len(user), 4))]).astype(np.uint32)
    parameters = dgrec.Parameters(rng.normal(size=(34, 3)), rng.normal(size=(3, 3)), rng.normal(size=3))
    batch = (edges, 4, user, item, rng.random(len(user)))
    for value, gradient in zip(parameters, dgrec.compute_loss_and_gradient(parameters, *batch)[1], strict=True):
        for index in np.ndindex(value.shape):
            losses = []
            for delta in (1e-6, -2e-6, 1e-6):
                value[index] += delta
                losses.append(dgrec.compute_loss_and_gradient(parameters, *batch)[0])
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-8)
    assert np.diff(edges.indptr)[:4].tolist() == np.minimum(rated.sum(axis=1), 20).tolist()
    assert np.diff(edges.indptr)[4:].tolist() == rated.sum(axis=0).tolist()


def test_layers_are_mixed_by_a_softmax():
    rng = np.random.default_rng(1)
    parameters = dgrec.Parameters(rng.normal(size=(3, 2)), rng.normal(size=(2, 2)), rng.normal(size=2))
    layers = np.stack(
        [
            parameters.embedding,
            [(parameters.embedding[1] + parameters.embedding[2]) / 2**0.5, *[parameters.embedding[0] / 2**0.5] * 2],
        ]
    )
    weights = np.exp(layers @ parameters.w @ parameters.a)[..., None]
    mixed = dgrec.propagate_embeddings(parameters, dgrec.build_graph(sparse.csr_array([[1.0, 1.0]]), None))[0]
    assert mixed == pytest.approx((weights * layers).sum(0) / weights.sum(0))


def test_neighbours_cover_the_clusters_largest_first():
    cluster = np.array([0, 1, 1, 1, 2, 2])
    assert dgrec.select_diverse_neighbours((cluster[:, None] == cluster).astype(float), 4) == [1, 4, 0, 2]


def test_an_item_is_weighted_by_its_rarest_category():
    weights = dgrec.compute_category_weights(sparse.csr_array([[1.0, 1], [1, 0], [1, 0], [0, 0]]))
    assert weights == pytest.approx([1, 0.1 / (1 - 0.9**3), 0.1 / (1 - 0.9**3), 0.1 / (1 - 0.9**4)])


def test_dgrec_beats_random_lists(sample):
    trained, random = (simulate(sample, strategy=name).loc["recall_first"] for name in ("dgrec", "random"))
    assert trained["low"] > 10 * random["high"]


@pytest.mark.usefixtures("short_training")
def test_model_is_kept_on_disk_unless_the_data_is_an_upload(tmp_path, monkeypatch):
    trainings, train = [], dgrec.train_model
    monkeypatch.setattr(dgrec, "train_model", lambda *arguments: trainings.append(1) or train(*arguments))
    first = simulate(dataclasses.replace(load("synthetic:30"), private=True), strategy="dgrec")
    assert not (tmp_path / "cache").exists()
    for expected in (2, 2):
        assert simulate(load("synthetic:30"), strategy="dgrec").equals(first) and len(trainings) == expected
    (stored,) = (tmp_path / "cache").rglob("*.npz")
    stored.write_bytes(stored.read_bytes()[:999])
    assert simulate(load("synthetic:30"), strategy="dgrec").equals(first) and len(trainings) == 3
    monkeypatch.setattr(disk_cache, "_CODE_VERSION", "edited")
    assert simulate(load("synthetic:30"), strategy="dgrec").equals(first) and len(trainings) == 4
    monkeypatch.setenv("EXPLORE_CACHE", str(stored / "unwritable"))
    assert simulate(load("synthetic:30"), strategy="dgrec").equals(first)
