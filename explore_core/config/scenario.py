"""Every setting of a simulation, in four parts: the population, the user model, the policy and the measure."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from explore_core.config.readings import READINGS
from explore_core.config.settings import Setting, choice_field, number_field
from explore_core.config.strategies import BASELINE, EXPLORE_STRATEGIES, STRATEGIES, Strategy, create_custom_strategy
from explore_core.errors import InputError

# The import is lazy because `explore --help` must not load SciPy.
lazy from explore_core.config import weibull


@dataclass(frozen=True)
class Population:
    """The simulated users, their candidates and the random seed."""

    model: str = choice_field(
        "svd",
        "Relevance model",
        "svd ranks better; mf, the paper's model, predicts ratings.",
        {"svd": "svd", "mf": "mf (the paper)"},
    )
    scaling: str = choice_field(
        "rank",
        "Scores to relevance",
        "By rank, only the order of a user's scores matters; stretched, their lowest is 0 and their highest 1.",
        {"rank": "By rank", "stretch": "Stretched from 0 to 1"},
    )
    split: str = choice_field(
        "random",
        "Held-out split",
        "Which fifth of each user's interactions is held out: a random one or the latest.",
        {"random": "A random fifth", "time": "The latest fifth"},
    )
    protocol: str = choice_field(
        "standard",
        "Protocol",
        "The paper's keeps seen items as candidates and measures Recall among held-out items alone.",
        {"standard": "Standard", "paper": "The paper's"},
    )
    trials: int | None = number_field(
        None, "Trials", "Sessions per user; by default enough for about 2,000 sessions.", 1, 10_000, int
    )
    seed: int = number_field(0, "Seed", "Fixes the split and the simulated users' random draws.", 0, 2**32 - 1, int)
    users: int | None = number_field(
        None, "Users", "Simulate a seeded sample of this many users; by default all, or 2,000 on big data.", 1, 1e7, int
    )
    candidates: int | None = number_field(
        None, "Candidates", "Keep this many top items per user; by default all, or 1,000 on big data.", 1, 1e7, int
    )


@dataclass(frozen=True)
class User:
    """The parameters of the user model: how a simulated user reads a list, chooses an item and quits."""

    reading: str = choice_field(
        "whole", "How people read", "Which item a user takes once one has interested them.", READINGS
    )
    interest: str = choice_field(
        "scores",
        "What interests them",
        "Whether users like an item as much as its score says, or as often as held-out data shows for its rank.",
        {"scores": "What the scores say (the paper)", "measured": "What held-out data shows"},
    )
    scale: float = number_field(
        6.20609, "Patience λ", "The Weibull scale: the higher it is, the longer users stay.", 0.001, 1000
    )
    shape: float = number_field(
        2.0, "Weariness γ", "The Weibull shape: above 1 users tire as they go, below 1 most quit early.", 0.25, 10
    )
    pickiness: float = number_field(
        1.0, "Pickiness", "An item interests the user with chance liking^pickiness; the paper has 1.", 0, 20
    )
    position_bias: float = number_field(
        1.0,
        "Position bias",
        "How strongly a user who favours the top of the list does so: an item's weight is divided by position^bias.",
        0,
        10,
    )
    feed: str = choice_field(
        "repeat",
        "Feed",
        "Whether an item that was shown but not consumed can be shown again in the same session.",
        {"repeat": "Repeats items (the paper)", "no-repeat": "Never repeats an item"},
    )


@dataclass(frozen=True)
class Policy:
    """A strategy with its parameters and the list length."""

    strategy: Strategy = choice_field(  # noqa: RUF009
        EXPLORE_STRATEGIES["coverage"], "Strategy", "How each list is chosen from the user's candidates.", STRATEGIES
    )
    alpha: float = number_field(
        0.5,
        "Copula α",
        "How strictly EXPLORE asks for both: at a high α, relevance cannot make up for a low diversity gain, or the "
        "reverse. To trade one for the other, move the weight.",
        1e-6,
        100,
    )
    weight: float = number_field(
        0.5, "Relevance weight", "The trade-off: 0 seeks diversity alone, and 1 relevance alone.", 0, 1
    )
    floor: float | None = number_field(
        None,
        "EXPLORE's floor",
        "The diversity gain credited to an item that adds nothing new, so that a relevant one can still be listed. "
        "By default the weight sets it: 2·weight − 1, or 0.",
        0,
        1,
    )
    plan: str | None = choice_field(
        None, "Lookahead plans for", "The reading that Lookahead expects; by default the simulated one.", READINGS
    )
    max_per_category: int = number_field(
        3,
        "Most per category",
        "The category cap skips an item if the list has so many of one of its categories.",
        1,
        200,
        int,
    )
    k: int = number_field(10, "List length", "How many items each list shows.", 1, 200, int)

    @property
    def ignores_diversity(self) -> bool:
        """Whether it is a built-in strategy at weight 1, as the engine's float32 sees it, and so relevance only."""
        return self.strategy.has_weight and not self.strategy.function and self.weight >= 1 - 2**-25

    @property
    def gain_floor(self) -> float:
        """EXPLORE's floor: `floor`, or max(0, 2 * weight - 1) if that is None."""
        return max(0.0, 2 * self.weight - 1) if self.floor is None else self.floor

    @property
    def label(self) -> str:
        """The strategy's label with its parameters, such as `MMR (weight 0.8)`."""
        return self.format_label(self)

    def format_label(self, other: Policy) -> str:
        """Return `label`, with the list length added if it differs from that of the policy `other`."""
        parts = [_format_parameter(name, value) for name, value in self._get_parameters().items() if value is not None]
        if self.k != other.k:
            parts.append(f"k {self.k}")
        return f"{self.strategy.label} ({', '.join(parts)})" if parts else self.strategy.label

    def to_dict(self) -> dict[str, Any]:
        """Return every setting of the policy as a JSON value. The strategy is given by its name."""
        return vars(self) | {"strategy": self.strategy.name}

    def to_text(self) -> str:
        """Return the policy as `--against` and share links take it, such as `strategy=mmr,weight=0.8,k=10`.

        Parameters that the strategy ignores are omitted, and a parameter that is None has an empty value.
        """
        settings = {"strategy": self.strategy.name, **self._get_parameters(), "k": self.k}
        return ",".join(f"{name}={'' if value is None else value}" for name, value in settings.items())

    def _get_parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.strategy.params}


def _format_parameter(name: str, value: Any) -> str:
    if name == "plan":
        return f"for {READINGS[value].readers}"
    return f"{'α' if name == 'alpha' else name.replace('_', ' ')} {value:g}"


@dataclass(frozen=True)
class Measure:
    """The metrics of diversity and accuracy. Strategies that compare items use the same distance."""

    diversity: str = choice_field(
        "coverage",
        "Diversity measure",
        "Coverage is the share of categories consumed; fractional coverage counts each item as only one of its "
        "categories; distance adds up how unlike the consumed items are.",
        {"coverage": "Coverage", "fractional-coverage": "Fractional coverage", "distance": "Distance"},
    )
    accuracy: str = choice_field(
        "recall",
        "Accuracy measure",
        "The frontier's axis: Recall counts the liked items in a list, and NDCG also minds their order.",
        {"recall": "Recall", "ndcg": "NDCG"},
    )
    distance: str = choice_field(
        "jaccard",
        "Distance",
        "How the difference between two items is measured. Embeddings always use their cosine.",
        {name: name.capitalize() for name in ("jaccard", "cosine", "euclidean", "minkowski")},
    )
    features: str = choice_field(
        "categories",
        "Item features",
        "Whether items differ by their categories, by who interacted with them, or by their embeddings.",
        {name: name.capitalize() for name in ("categories", "interactions", "embeddings")},
    )

    @property
    def key(self) -> str:
        """The key in `METRICS` of the chosen diversity."""
        return {"coverage": "div_c", "fractional-coverage": "fractional_coverage", "distance": "div_d"}[self.diversity]


PARTS: dict[str, Any] = {"policy": Policy, "user": User, "measure": Measure, "population": Population}
SETTINGS: dict[str, Setting] = {spec.name: spec.metadata["setting"] for part in PARTS.values() for spec in fields(part)}
PART_OF = {spec.name: name for name, part in PARTS.items() for spec in fields(part)}
POLICY_SETTINGS = tuple(spec.name for spec in fields(Policy))
MEAN_STEPS = Setting(
    "Expected steps", "How many items a user consumes if no list ever bores them; it sets λ.", float, 0.1, 500
)
MAX_RECALL_LOSS = Setting(
    "Most Recall to give up",
    "The largest relative loss of Recall, NDCG and steps that a 95% interval may reach.",
    float,
    0,
    1,
)
DEFAULT_RECALL_LOSS = 0.05
PRESETS: dict[str, dict[str, Any]] = {"standard": {}, "paper": {"model": "mf", "trials": 20}}
"""The defaults of each protocol. Explicit settings override them."""


def resolve_strategy(value: Any) -> Strategy:
    """Return the Strategy for a registered name, a user's function or a Strategy.

    Raises:
        InputError: If `value` is none of these.
    """
    if isinstance(value, Strategy):
        return value
    if callable(value):
        return create_custom_strategy(value)
    return STRATEGIES[SETTINGS["strategy"].parse_value("strategy", value)]


def _parse_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Validate `settings`, and convert `mean_steps` to the `scale` that gives it."""
    if unknown := settings.keys() - SETTINGS.keys() - {"mean_steps"}:
        raise InputError(f"Unknown setting {min(unknown)!r}; the settings are {', '.join(SETTINGS)}, mean_steps.")
    parsed = {
        name: resolve_strategy(value) if name == "strategy" else SETTINGS[name].parse_value(name, value)
        for name, value in settings.items()
        if name in SETTINGS
    }
    if "mean_steps" in settings:
        if "scale" in settings:
            raise InputError(
                f"Give either scale or mean_steps, since each determines the other; got scale {settings['scale']} "
                f"and mean_steps {settings['mean_steps']}."
            )
        mean_steps = MEAN_STEPS.parse_value("mean_steps", settings["mean_steps"])
        scale = weibull.solve_scale(mean_steps, parsed.get("shape", User.shape))
        parsed["scale"] = SETTINGS["scale"].parse_value("scale", scale)
    return parsed


@dataclass(frozen=True, init=False)
class Scenario:
    """A validated, immutable and hashable value for every setting.

    It is built from flat keywords, as in `Scenario(strategy="mmr", weight=0.8)`, and each setting is an attribute,
    as in `scenario.weight`. The attribute `strategy` is the name; `policy.strategy` is the Strategy.

    Raises:
        InputError: If a keyword is not a setting, or its value is out of range.
    """

    population: Population
    user: User
    policy: Policy
    measure: Measure
    explicit_settings: dict[str, Any] = field(compare=False, repr=False)
    """The settings that were passed, so that `Scenario(**a).replace(**b)` equals `Scenario(**a | b)`."""

    def __init__(self, /, **settings: Any) -> None:
        explicit = _parse_settings(settings)
        values: dict[str, dict[str, Any]] = {part: {} for part in PARTS}
        for name, value in (PRESETS[explicit.get("protocol", Population.protocol)] | explicit).items():
            values[PART_OF[name]][name] = value
        # A frozen dataclass can set its fields only through object.__setattr__.
        object.__setattr__(self, "explicit_settings", explicit)
        for name, part in PARTS.items():
            object.__setattr__(self, name, part(**values[name]))

    def __getattr__(self, name: str) -> Any:
        if name not in PART_OF:
            raise AttributeError(f"A scenario has no setting '{name}'.")
        value = getattr(getattr(self, PART_OF[name]), name)
        return value.name if isinstance(value, Strategy) else value

    def to_dict(self) -> dict[str, Any]:
        """Return every setting as a JSON value."""
        return {name: getattr(self, name) for name in SETTINGS}

    def replace(self, /, **changes: Any) -> Scenario:
        """Return a copy with `changes`, which are validated like the constructor's keywords."""
        settings = dict(self.explicit_settings)
        if "mean_steps" in changes:
            settings.pop("scale", None)
        return Scenario(**settings | changes)

    def with_policy(self, policy: Policy) -> Scenario:
        """Return a copy with `policy`. It keeps the users, seed and measure, so the two can be compared in pairs."""
        return self.replace(**vars(policy))

    def with_user(self, user: User) -> Scenario:
        """Return a copy with the user model `user`. A strategy that plans keeps its `planned_reading`."""
        return self.replace(**vars(user), plan=self.planned_reading)

    @cached_property
    def baseline(self) -> Scenario:
        """This scenario under the relevance-only strategy."""
        return self.replace(strategy=BASELINE)

    @cached_property
    def canonical(self) -> Scenario:
        """The cache key of this scenario's sessions: every setting that cannot affect them is at its default."""
        strategy = self.policy.strategy
        effective = vars(self.policy) | {"floor": self.policy.gain_floor, "plan": self.planned_reading}
        if self.policy.weight == 0:  # EXPLORE then ranks by gain alone.
            effective["alpha"] = Policy.alpha
        used = ("strategy", "k", *strategy.params)
        policy = {name: effective[name] if name in used else getattr(Policy, name) for name in POLICY_SETTINGS}
        diversity = self.measure.diversity if strategy.aim == "chosen" else Measure.diversity
        return self.replace(**policy, accuracy=Measure.accuracy, diversity=diversity)

    @property
    def planned_reading(self) -> str:
        """The reading that a planning strategy assumes: `plan`, or by default the simulated one."""
        return self.policy.plan or self.user.reading

    @property
    def aim(self) -> str | None:
        """The diversity measure that the strategy maximises, or None if it ignores the session's history."""
        return self.measure.diversity if self.policy.strategy.aim == "chosen" else self.policy.strategy.aim

    @property
    def compares_by_distance(self) -> bool:
        """Whether the strategy's lists depend on the distance between items."""
        return self.policy.strategy.geometry is not None and self.aim in (None, "distance")

    @property
    def strategy_features(self) -> str:
        """The one description of items that the strategy's lists depend on, as a value of `features`."""
        return self.measure.features if self.compares_by_distance else "categories"

    @property
    def explore_strategy(self) -> Strategy:
        """The variant of EXPLORE that maximises the chosen diversity measure."""
        return EXPLORE_STRATEGIES[self.measure.diversity]

    @property
    def mean_steps(self) -> float:
        """The expected number of consumed items if every list interests the user."""
        return weibull.compute_expected_steps(self.user.scale, self.user.shape)

    @property
    def label(self) -> str:
        """The policy's label."""
        return self.policy.label
