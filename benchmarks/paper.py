"""Draws the figure of docs/paper.md, and prints its numbers: python -m benchmarks.paper"""

from pathlib import Path

from benchmarks.common import create_parser
from explore_core import compare, load
from explore_core.reporting.comparison import format_comparison
from explore_core.reporting.figures.comparison import draw_comparison
from tests import driver

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "paper.png"
SIZE = {"width": 1200, "height": 820}


if __name__ == "__main__":
    args = create_parser(__doc__).parse_args()
    sources = {"MovieLens-1M": args.ml_1m, "Coat": args.coat}
    results = {name: compare(load(source), "all", protocol="paper") for name, source in sources.items()}
    for result in results.values():
        print(format_comparison(result).to_string(index=False))
    with driver.launch_chromium() as browser:
        page = browser.new_page(viewport=SIZE)
        page.set_content(draw_comparison(results).update_layout(**SIZE).to_html(config={"staticPlot": True}))
        page.locator(".js-plotly-plot").screenshot(path=PICTURE)
