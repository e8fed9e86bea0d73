"""The file that carries a choice to `Reranker.load`, and back to EXPLORE. docs/serving.md has the format."""

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explore_core import __version__
from explore_core.analysis.selection import Assessment, Criteria, Pick
from explore_core.analysis.study import get_study
from explore_core.config.migration import FORMAT_VERSION
from explore_core.config.scenario import Scenario
from explore_core.config.score_order import orient_range
from explore_core.data.dataset import Dataset
from explore_core.errors import InputError
from explore_core.models.scorers import get_score_range
from explore_core.reporting.stored_results import parse_results, serialize_results
from explore_core.serving.choice_schema import (
    FORMAT,
    VECTOR_TYPE,
    StoredChoice,
    parse_document,
    prefix_errors,
    read_choice,
)
from explore_core.serving.loading import read_content

MAX_EMBEDDING_VALUES = 25_000_000
"""Embeddings of more numbers than this (133 MB as text) are left out, and `Reranker.load` asks for them."""


@dataclass(frozen=True)
class Choice(StoredChoice):
    """A parsed choice file.

    Attributes:
        assessment: The numbers as they were saved: a Pick if a search made the choice. Version 1 files have none, nor
            do version 2 files of the sidebar's setting.
    """

    assessment: Assessment | None

    @property
    def pick(self) -> Pick | None:
        return self.assessment if isinstance(self.assessment, Pick) else None

    @property
    def criteria(self) -> Criteria:
        """The saved budget, baseline, panel and strategies, or the defaults if the file has none."""
        return self.assessment.criteria if self.assessment else Criteria()


class ChoiceFile(NamedTuple):
    """A choice file's name and bytes, with their parsed form."""

    name: str
    content: bytes
    choice: Choice


def serialize_choice(data: Dataset, chosen: Assessment | Scenario) -> str:
    """Return the JSON text of a pick, an assessment or a bare scenario. It holds nothing about any user.

    Raises:
        InputError: If the chosen strategy is the user's own function.
    """
    scenario, assessment = (chosen.choice, chosen) if isinstance(chosen, Assessment) else (chosen, None)
    if scenario.policy.strategy.function:
        raise InputError(
            f"{scenario.strategy} is your own function, and a choice file cannot hold code. Call it directly in your "
            f"service, with weight {scenario.weight:g}, or pick among the built-in strategies."
        )
    experiment = get_study(data).get_experiment(scenario)
    names, indices, offsets = data.category_names.tolist(), data.categories.indices.tolist(), data.categories.indptr
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "settings": scenario.to_dict(),
        "score_range": orient_range(get_score_range(data, scenario.population), data.best_score),
        "best_score": data.best_score,
        "candidates": experiment.sample.cut,
        "depth": experiment.depth or None,
        "usual_depth": int(np.median(experiment.candidate_counts)) or None,
        "data": {"name": data.name, "digest": data.digest, "arguments": data.arguments},
        **serialize_results(assessment),
        "items": [
            [item, [names[category] for category in indices[offsets[row] : offsets[row + 1]]]]
            for row, item in enumerate(data.items)
        ],
        "embeddings": None,
    }
    embeddings = data.embeddings
    if (
        scenario.strategy_features == "embeddings"
        and embeddings is not None
        and embeddings.size <= MAX_EMBEDDING_VALUES
    ):
        document["embeddings"] = base64.b64encode(np.ascontiguousarray(embeddings, VECTOR_TYPE).data).decode()
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def parse_choice(content: bytes, name: str) -> Choice:
    """Parse a choice file's `content`, or raise an InputError that starts with the file's `name`."""
    document = parse_document(content, name)
    saved = read_choice(document, name)
    with prefix_errors(name):
        return Choice(**vars(saved), assessment=parse_results(document, saved.scenario))


def parse_choice_file(content: bytes, name: str) -> ChoiceFile:
    """Return `content` with its `name` and the result of `parse_choice`."""
    return ChoiceFile(name, content, parse_choice(content, name))


def read_choice_file(path: str | os.PathLike[str]) -> ChoiceFile:
    """Read and parse the file at `path`, or raise InputError if it is unreadable or damaged."""
    return parse_choice_file(read_content(path), Path(path).name)


def load_choice(path: str | os.PathLike[str]) -> Choice:
    """Read a choice file, with the numbers that were saved in it.

    Args:
        path: A file from `explore pick --out`, from a pick's `save`, or from the Tune page.

    Returns:
        Its `scenario`, its `criteria` (`max_recall_loss`, `against`, `panel` and `strategies`), and its `pick` if a
        search made it.

    Raises:
        InputError: If the file is unreadable or damaged.
    """
    return read_choice_file(path).choice


def format_snippet(scenario: Scenario, path: str) -> str:
    """Return the Python that serves the choice saved at `path`, with the arguments that its settings need."""
    lines, load_arguments = ["from explore_core import Reranker"], json.dumps(path)
    if scenario.strategy_features == "interactions":
        lines.append("# data: what explore_core.load gives for the files that this was tuned on")
        load_arguments += ", data=data"
    lines += [f"reranker = Reranker.load({load_arguments})", "# scores: {item: score}; consumed: this session's items"]
    arguments = "scores, history=consumed"
    if scenario.policy.strategy.needs == "profiles":
        arguments += ", profile=past_items"
    if scenario.user.feed == "repeat":
        return "\n".join([*lines, f"items = reranker.rerank({arguments})"])
    lines.append("# shown: every item listed so far in this session, at first []; keep them in scores")
    return "\n".join([*lines, f"items = reranker.rerank({arguments}, exclude=shown)", "shown += items"])
