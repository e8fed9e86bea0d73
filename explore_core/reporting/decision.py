"""The result of `pick` as the library returns it."""

import os
from dataclasses import dataclass, field

from explore_core.analysis.selection import Pick
from explore_core.data.dataset import Dataset
from explore_core.reporting import choice_file, decision_text, exports, wording
from explore_core.reporting.rendering import render_template


@dataclass(frozen=True, kw_only=True, repr=False)
class Decision(Pick):
    """A Pick with its data set and caveats, which can be saved and which a notebook displays as a table."""

    data: Dataset = field(compare=False)
    caveats: list[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the choice file to `path`, for `Reranker.load` and the dashboard.

        Raises:
            InputError: If the choice is a custom function, or `path` cannot be written.
        """
        exports.write_file(path, choice_file.serialize_choice(self.data, self))

    def __repr__(self) -> str:
        paragraphs = [". ".join(decision_text.describe_verdict(self)), *self.caveats]
        table = decision_text.format_finalists_table(self)
        if not table.empty:
            paragraphs.append(table.to_string(index=False))
        return "\n\n".join(paragraphs)

    def _repr_html_(self) -> str:
        title, text = decision_text.describe_verdict(self)
        note = f"{wording.describe_source(self.data, self.choice)}. {decision_text.describe_method(self)}"
        table = decision_text.format_finalists_table(self)
        return render_template("pick.html", title=title, text=text, caveats=self.caveats, finalists=table, note=note)
