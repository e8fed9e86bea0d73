"""The Jinja templates. Every value is escaped unless its template marks it as safe."""

from pathlib import Path
from typing import Any

import jinja2

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render_template(template: str, **values: Any) -> str:
    """Return the file `template` under `templates/`, rendered with `values`."""
    return _templates.get_template(template).render(values)
