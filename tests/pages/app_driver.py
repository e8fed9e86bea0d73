"""Runs the dashboard without a browser, through Streamlit's AppTest."""

import html
import re

from streamlit.testing.v1 import AppTest

from tests.helpers import ROOT


def open_link(query, page="frontier"):
    """Return a new session with the query parameters `query`, on `page`, with More settings open."""
    app = AppTest.from_file(ROOT / "pages/shell/main.py", default_timeout=120)
    app.query_params.update(query)
    app.session_state["more"] = True
    return switch_page(app, page)


def start_app(page="frontier", **query):
    """Return a new session on a small data set."""
    return open_link({"version": "2", "data": "synthetic:100", "trials": "2"} | query, page)


def switch_page(app, page):
    app.switch_page(f"../{page}.py").run()
    assert not app.exception, (page, app.exception)
    return app


def find_widget(app, name):
    nodes = (*app.main, *app.sidebar)
    (widget,) = [node for node in nodes if (getattr(node, "key", None) or "").startswith(f"{name}--")]
    return widget


def set_widget(app, name, value):
    """Change a control and rerun. More settings stays open, although AppTest does not send an expander's state."""
    find_widget(app, name).set_value(value)
    app.session_state["more"] = True
    assert not app.run().exception
    return app


def upload_table(app, name, content, file="table.csv"):
    """Upload `content` to the uploader `name`, and return the data set that is then open."""
    find_widget(app, f"upload-{name}").upload(file, content.encode() if isinstance(content, str) else content).run()
    assert not app.exception
    return app.session_state.tab.data


def click_button(app, key):
    assert not app.button(key=key).click().run().exception
    return app


def read_tables(app):
    """Return the page's HTML tables, each as a list of rows of the text of its cells, without the header."""

    def read_cells(row):
        return [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td>(.*?)</td>", row, re.S)]

    bodies = [element.proto.body for element in app.main.get("html") if "<table" in element.proto.body]
    return [[read_cells(row) for row in body.split("</tr>") if "<td>" in row] for body in bodies]


def find_chart(app, name):
    """Return the message that sends the chart `name` to the browser."""
    (chart,) = [node.proto for node in app.get("bidi_component") if node.proto.id.endswith(f"-chart-{name}")]
    return chart


def read_metrics(app):
    assert not app.exception and not app.error
    return [metric.value for metric in app.metric]


def read_text(app):
    """Return the page's text, without Markdown's escapes."""
    elements = [*app.markdown, *app.caption, *app.info, *app.success, *app.warning, *app.subheader]
    return " ".join(element.value for element in elements).replace("\\", "")
