"""The strategies, one file for each family.

A strategy is a function `select(candidates, features, context, params, out)` without state. It writes distinct ranks
into `out`, from position `context.pin_count` on, and never one that `context.state.removed` marks. Enough candidates
remain for that. Of its other arguments it changes only `context.state.workspace`. Ties go to the lower rank.
"""
