"""The import graph: packages form layers, modules form no cycle, and heavy libraries stay in their packages."""

import ast
import importlib.util
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.helpers import ROOT

LAYERS = [
    "errors", "atomic", "progress", "cache", "parallel", "process", "config", "docstrings", "data", "engine",
    "precompile", "models", "analysis", "serving", "reporting", "api", "impression_api", "cli", "__main__",
]  # fmt: skip
"""A module may import from its own layer and from earlier ones."""
ALLOWED_IMPORTERS = {"numba": {"engine"}, "plotly": {"reporting"}, "streamlit": set(), "pages": set()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "explore_core").rglob("*.py")
    if path != ROOT / "explore_core" / "__init__.py"
}


def find_imports(path):
    """Yield the module behind each import in `path`, including lazy ones and those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(path.parent.relative_to(ROOT).parts)
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{module}.{alias.name}"
                yield submodule if submodule in MODULES else module


IMPORTS = {module: set(find_imports(path)) for module, path in MODULES.items()}


def get_layer(module):
    return module.split(".")[1]


def test_modules_import_only_from_earlier_layers():
    edges = [(module, imported) for module in MODULES for imported in IMPORTS[module] & MODULES.keys()]
    assert len(edges) > 100
    assert [edge for edge in edges if LAYERS.index(get_layer(edge[0])) < LAYERS.index(get_layer(edge[1]))] == []


def test_import_graph_has_no_cycle():
    """`static_order` raises CycleError, which lists the modules of the cycle."""
    assert set(TopologicalSorter(IMPORTS).static_order()) >= MODULES.keys()


@pytest.mark.parametrize(("library", "layers"), ALLOWED_IMPORTERS.items())
def test_library_is_imported_only_by_its_layers(library, layers):
    importers = [module for module in MODULES if any(name.split(".")[0] == library for name in IMPORTS[module])]
    assert set(map(get_layer, importers)) == layers


@pytest.mark.parametrize(
    ("code", "library"),
    [
        ("from explore_core.cli import main; main(['--help'])", "numpy"),
        ("from explore_core import Reranker; Reranker({'a': 'x'}, strategy='relevance')", "pandas"),
        ("from explore_core import simulate; simulate.__doc__", "plotly"),
    ],
    ids=["help", "serving", "api"],
)
def test_entry_point_does_not_load_heavy_library(code, library):
    script = f"import atexit, sys; atexit.register(lambda: print({library!r} in sys.modules)); {code}"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()[-1] == "False"
