"""Every rerun starts here."""

from pages.shell import browser, head_start

browser.load_plotly()
head_start.wait_for_imports()

from pages.shell import frame  # noqa: E402

frame.draw_frame()
