"""Lists that trade nothing off: by relevance, at random, and in the order of DGRec's network."""

from ..compiler import IndexArray, jit_strategy
from ..context import Context, Params
from ..features import ItemFeatures
from ..groups import Candidates
from ..random_keys import draw_uniform
from .common import fill_by_relevance


@jit_strategy
def select_relevance(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` with the most relevant candidates."""
    fill_by_relevance(context, out, context.pin_count)


@jit_strategy
def select_random(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` with candidates that are drawn uniformly, by rejection."""
    removed, position, draw_count = context.state.removed.copy(), 0, 0
    for pin in out[: context.pin_count]:  # A pin replaces a drawn candidate, so pins do not shift the later draws.
        removed[pin] = False
    while position < len(out):
        rank = int(draw_uniform(context.random_key, draw_count) * len(removed))
        draw_count += 1
        if not removed[rank]:
            out[position] = out[position] if position < context.pin_count else rank
            removed[out[position]] = True
            position += 1


@jit_strategy
def select_dgrec(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` with the first remaining candidates of `candidates.model_order`."""
    removed, order, index = context.state.removed, candidates.model_order, 0
    for position in range(context.pin_count, len(out)):
        while removed[order[index]]:
            index += 1
        out[position], index = order[index], index + 1
