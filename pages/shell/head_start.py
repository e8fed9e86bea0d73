"""Imports the numerical libraries and computes the first page on a thread while the browser loads.

The imports are deferred so that the server accepts connections before they finish. A tab that needs a result in
progress waits for it in the Study's cache.
"""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from explore_core.errors import InputError

_imported = threading.Event()
_imported.set()  # Without a server, as under AppTest, there is no thread to wait for.


def _compute_first_page() -> None:
    try:
        from explore_core import precompile

        compiler = precompile.start_compiler()
        from explore_core.reporting import charts
        from pages.shell import state
    finally:
        _imported.set()
    with suppress(InputError):  # The first tab meets the same error and displays it.
        tab = state.create_initial_tab()
        tab.open_data()
        if tab.scenario.policy.strategy.needs != "training":
            charts.build_steps_chart(tab.study, tab.scenario)
            charts.build_frontier_chart(tab.study, tab.scenario)
    if compiler:
        compiler.wait()


def wait_for_imports() -> None:
    """Block until the thread has imported its libraries, because concurrent imports of one package can deadlock."""
    _imported.wait()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    """Start the thread when the server starts. This is the `lifespan` argument of `st.App`."""
    _imported.clear()
    threading.Thread(target=_compute_first_page, name="head-start", daemon=True).start()
    yield
