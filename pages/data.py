"""The Data page: uploads, questions about them, and what was read."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from explore_core.data import columns, limits
from explore_core.data.dataset import Dataset
from explore_core.data.diagnostics import AmbiguityError, Note
from explore_core.data.downloads import DOWNLOADS
from explore_core.data.overrides import NO_SEPARATOR
from explore_core.data.templates import TEMPLATES
from explore_core.reporting import charts
from explore_core.reporting.wording import describe_scaling
from pages.shell import controls, state
from pages.shell.draft import Upload
from pages.shell.widgets import draw_chart, draw_download, draw_table, draw_upload, escape_markdown

SLOTS = {
    "interactions": ("Interactions", "User, item, and maybe rating and time. Or a zip or workbook of tables."),
    "items": ("Items", "Item, categories, and maybe a title. Coverage needs the categories."),
    "scores": ("Own scores", "Optional. User, item and score: your model's top rows, on any scale."),
    "heldout": ("Held-out file", "Optional. Rows that your model has not seen, for Recall."),
    "embeddings": ("Embeddings", "Optional. Item vectors to measure distance on: a table, .npz or .npy."),
    "impressions": ("Impression log", "Optional. Lists shown and clicks, to calibrate or read an A/B test."),
}
MAX_NAME_LENGTH = 28
tab = state.get_tab()
draft = tab.draft


def set_keyed_option(kind: str, name: str, key: str, value: str) -> None:
    draft.set_options(kind, {name: {key: value}})


def draw_file_options(upload: Upload) -> None:
    """Draw the controls that replace what the reader guessed about `upload`."""
    kind, preview = upload.kind, upload.preview
    if preview.error:
        st.error(escape_markdown(preview.error))
    elif not preview.samples:
        st.caption("This file has no columns to choose.")
    labels = {"": "(none)"} | {name: name for name in preview.samples if name}
    for role in columns.ROLES[kind] if preview.samples else ():
        on_change = partial(set_keyed_option, kind, "columns", f"{kind}.{role}")
        column = preview.roles.get(role, "")
        with st.container(gap="xxsmall"):
            controls.draw_select(f"{kind}-{role}", role.capitalize(), column, on_change, labels)
            if column:
                st.caption(escape_markdown(preview.samples[column]))
    for name, label, detected, description in (
        ("header", "Header row", preview.header, "The row that names the columns, or 0 if there is none."),
        ("encoding", "Encoding", preview.encoding, "Such as utf-8, cp1252, cp932 or gb18030."),
    ):
        if detected is not None or preview.error:
            controls.draw_text_input(
                f"{kind}-{name}",
                label,
                upload.options.get(name, {}).get(kind),
                partial(set_keyed_option, kind, name, kind),
                placeholder="" if detected is None else f"Guessed: {detected}",
                help=description,
            )
    if upload.options:
        controls.draw_button(f"reset-{kind}", "Reset my answers", partial(draft.reset_options, kind), type="tertiary")


def draw_slot(kind: str) -> None:
    label, description = SLOTS[kind]
    st.markdown(f"**{label}**")
    with st.container(key=f"meaning-{kind}"):
        st.caption(description)
    draw_upload(kind, label, partial(draft.add_file, kind), label_visibility="collapsed")
    if upload := draft.uploads.get(kind):
        name = escape_markdown(upload.name[:MAX_NAME_LENGTH])
        popover = st.popover(name, icon=":material/edit:", width="stretch", key=f"columns-{kind}", on_change="rerun")
        if popover.open:  # The preview reads the file again, so it is made only on demand.
            with popover, st.grid(2, min_column_width=180, width=460):
                draw_file_options(upload)
        on_click = partial(draft.remove_table, kind)
        controls.draw_button(f"remove-{kind}", "Remove", on_click, type="tertiary", icon=":material/close:")
    elif kind in TEMPLATES:
        draw_download("Template", TEMPLATES[kind], f"{kind}.csv", type="tertiary")


def draw_option(
    name: str, label: str, value: object, on_change: Callable[[str], None], description: str, placeholder: str
) -> None:
    controls.draw_text_input(name, label, value, on_change, placeholder=placeholder, help=description, width=190)


def draw_scalar_option(kind: str, name: str, label: str, description: str) -> None:
    value = draft.uploads[kind].options.get(name)
    draw_option(name, label, value, lambda text: draft.set_options(kind, {name: text}), description, "Guessed")


def get_score_range() -> tuple[str, str]:
    return draft.uploads["scores"].options.get("score_range", ("", "")) if "scores" in draft.uploads else ("", "")


def set_score_limit(index: int, text: str) -> None:
    low, high = get_score_range()
    draft.set_options("scores", {"score_range": (low, text) if index else (text, high)})


def draw_shared_options() -> None:
    """Draw the options that stand below the boxes. Each is stored with the file that it describes."""
    if "items" in draft.uploads:
        description = f"What stands between two categories in one cell, or '{NO_SEPARATOR}'."
        draw_scalar_option("items", "category_separator", "Category separator", description)
    if kinds := [kind for kind in ("interactions", "heldout") if kind in draft.uploads]:
        stated_kinds = [kind for kind in kinds if draft.uploads[kind].options.get("liked_from", "") != ""]
        rated_kind = kinds[-1] if draft.data and not draft.data.rating_range else kinds[0]
        description = "Held-out items from this rating up count for Recall."
        draw_scalar_option((*stated_kinds, rated_kind)[0], "liked_from", "Lowest liked rating", description)
    if "scores" in draft.uploads:
        description = "State both ends if your scores are predicted ratings. Otherwise only their order counts."
        for index, end in enumerate(("lowest", "highest")):
            label, value = f"{end.capitalize()} possible score", get_score_range()[index]
            draw_option(f"{end}_score", label, value, partial(set_score_limit, index), description, "Not stated")
    if draft.error and draft.loaded:
        controls.draw_button("undo", "Go back to the files in use", draft.undo_edit, icon=":material/undo:")
    elif draft.history:
        controls.draw_button("undo", "Undo", draft.undo_edit, icon=":material/undo:")
    if draft.uploads or draft.history:
        controls.draw_button("discard", "Discard my data", draft.discard_all, icon=":material/delete:")


def draw_status() -> None:
    error = draft.error
    if isinstance(error, AmbiguityError) and error.options:
        st.warning(escape_markdown(error.question), icon=":material/help:")
        with st.container(horizontal=True):
            for index, (label, arguments) in enumerate(error.options):
                on_click = partial(draft.set_options, error.kind, arguments)
                controls.draw_button(f"answer-{index}", escape_markdown(label), on_click)
    elif error:
        st.error(escape_markdown(str(error)))
    elif draft.uploads and not draft.data and not draft.impressions:
        st.info("Add interactions or scores, and the data loads by itself.")
    elif any(get_score_range()) and not all(get_score_range()):
        st.info("The range of scores applies once both of its ends are stated.")
    if error:
        fallback = "The data that was loaded before is still in use. " if tab.data else ""
        st.caption(f"{fallback}Click a file's name to correct its columns, header row or encoding.")


def draw_notes(notes: tuple[Note, ...]) -> None:
    rows = [
        {
            "What": "⚠ Guessed" if note.caveat else note.kind.capitalize(),
            "Count": "" if note.count is None else f"{note.count:,}",
            "Note": note.text,
            "Examples": "  /  ".join(note.examples[: 1 if note.kind == "read" else 3]),
        }
        for note in notes
    ]
    draw_table(pd.DataFrame(rows), prose=True)


def draw_dataset(data: Dataset) -> None:
    left, right = st.columns([2.2, 1], gap="large")
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(f"In use: {escape_markdown(data.name)}", anchor=False, width="content")
            st.page_link("../frontier.py", label="See its frontier", icon=":material/arrow_forward:")
        st.write(f"{data.size}. {data.describe_split(tab.scenario.split)} {describe_scaling(data, tab.scenario)}")
        st.caption("The split, the model and the scaling are in the sidebar, under More settings.")
        log = draft.impressions
        draw_notes((*log.notes, *data.notes) if log and log is not data.impressions else data.notes)
    if category_count := len(data.category_names):
        with right:
            draw_chart(charts.build_categories_chart(tab.study), min(490, 190 + 22 * category_count))


st.header("Bring your own data", anchor=False)
slots = st.grid(len(SLOTS), min_column_width=150, border=True, gap="xsmall", key="slots")
for kind in SLOTS:
    with slots.container(gap="xxsmall"):
        draw_slot(kind)
with st.container(horizontal=True, vertical_alignment="bottom"):
    draw_shared_options()
with st.container(gap="xsmall"):
    draw_status()
    st.caption(
        f"CSV, TSV, JSON Lines, Parquet or xlsx, plain or zipped, up to {limits.MAX_FILE_BYTES // 2**30} GiB and "
        f"{limits.MAX_ROWS:,} rows each. Uploads stay in the server's memory, are seen by this tab alone, and go when "
        f"it is closed or reloaded."
    )
with st.container():
    if tab.data:
        draw_dataset(tab.data)

st.subheader("Or download a public data set", anchor=False)
with st.container(horizontal=True):
    requested = [name for name, d in DOWNLOADS.items() if st.button(f"{d.label} ({d.megabytes} MB)", key=name)]
st.caption(
    "Each comes from its publisher, under its own terms. For Netflix or Yahoo R2, upload your own copy as a zip."
)
for name in requested:
    state.load_public_data(name)
    tab.switch_source(name)
    st.rerun()
