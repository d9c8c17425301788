"""The code editor by itself: colours, indenting, finding, and agreement with Textual's own document."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.app import App
from textual.widgets.text_area import Document, Selection

from tests.support.pilot import screen_text
from widgets.editor import CodeEditor, Mark, Sheet
from widgets.editor.highlight import Highlighter
from widgets.editor.indenting import indent_after

FLOW = """\
id: demo  # a {{ note }}
tasks:
  - id: fit
    script: |
      import os
      key: "{{ vars.x | upper }}"
    type: io.kestra.plugin.scripts.python.Script
    retries: 3
    commands:
      - echo $HOME
    sql: SELECT 1
    naïve: "日本 {{ a }}"
"""


@pytest.fixture(autouse=True)
def colour_scripts(monkeypatch):
    monkeypatch.setattr(Highlighter, "embeds", True)


def style_of(sheet, word):
    row = next(row for row, line in enumerate(sheet.lines) if word in line)
    column = sheet[row].index(word)
    return next((style for start, end, style in reversed(sheet.highlighter.spans(row)) if start <= column < end), "")


@pytest.mark.parametrize(
    ("word", "style"),
    [
        ("tasks", "blue"),
        ("demo", "bold"),
        ("note", "dim italic"),
        ("3", "yellow"),
        ("Script", "cyan"),
        ("import", "blue"),
        ("key", ""),
        ("vars.x", "magenta"),
        ("upper", "cyan"),
        ("echo", "cyan"),
        ("SELECT", "blue"),
        ("日本", "green"),
        ("a }}", "magenta"),
    ],
)
def test_yaml_pebble_and_scripts_each_get_their_colours(word, style):
    assert style_of(Sheet(FLOW, "yaml"), word) == style


def test_a_half_typed_line_keeps_its_key_and_leaves_the_rest_coloured():
    sheet = Sheet('message: "never closed {{ inputs.\nlevel: [\nretries: 3\n', "yaml")

    assert [style_of(sheet, word) for word in ("message", "inputs", "retries", "3")] == [
        "blue",
        "magenta",
        "blue",
        "yellow",
    ]


PIECES = st.lists(st.sampled_from(["a", ": ", "\n", "  ", "- ", "|", '"', "{{", "é", "#", "script", "["]), max_size=8)
PLACES = st.tuples(st.integers(0, 12), st.integers(0, 30))


@given(st.lists(st.tuples(PLACES, PLACES, PIECES.map("".join)), max_size=5))
def test_after_any_edits_text_and_colours_are_those_of_a_fresh_start(edits):
    sheet, plain = Sheet(FLOW, "yaml"), Document(FLOW)
    for *places, text in edits:
        start, end = (
            (row % plain.line_count, min(column, len(plain[row % plain.line_count]))) for row, column in places
        )
        sheet.highlighter.spans(sheet.line_count - 1)
        assert sheet.replace_range(start, end, text) == plain.replace_range(start, end, text)

    fresh = Sheet(plain.text, "yaml")
    assert sheet.text == plain.text
    rows = range(sheet.line_count)
    assert [sheet.highlighter.spans(row) for row in rows] == [fresh.highlighter.spans(row) for row in rows]


def test_only_line_feeds_end_a_line():
    assert Sheet("a\x0cb\u2028c\r\nd").lines == ["a\x0cb\u2028c", "d"]


def test_marks_keep_to_their_lines():
    sheet = Sheet("a\nb\nc")
    sheet.marks = {2: (Mark("E"), Mark())}
    sheet.replace_range((0, 1), (0, 1), "\n\n")

    assert list(sheet.marks) == [4]


@pytest.mark.parametrize(
    ("line", "indent"),
    [("tasks:", 2), ("  - id: a", 4), ("  - task:", 6), ("    script: |", 6), ("    - echo a", 4), ("  a: b # c:", 2)],
)
def test_enter_indents_as_yaml_needs(line, indent):
    assert indent_after(line) == indent


class Host(App):
    def __init__(self, text):
        super().__init__()
        self.editor = CodeEditor(text, "yaml")

    def compose(self):
        yield self.editor


async def test_lines_are_indented_and_commented_as_one_step_each():
    app = Host("a: 1\n\nb: 2\nsql: |\n  SELECT 1")
    async with app.run_test() as pilot:
        editor = app.editor
        editor.selection = Selection((0, 0), (3, 0))
        await pilot.press("tab")
        editor.do_comment()
        assert editor.text.startswith("  # a: 1\n\n  # b: 2\nsql")
        editor.undo()
        await pilot.press("shift+tab")
        editor.go_to(4)
        editor.do_comment()
        assert editor.text == "a: 1\n\nb: 2\nsql: |\n  -- SELECT 1"


async def test_each_sheet_keeps_its_cursor_and_its_history():
    app = Host("first")
    async with app.run_test() as pilot:
        editor, first = app.editor, app.editor.sheet
        await pilot.press("end", "!")
        editor.show(Sheet("second"))
        editor.undo()
        assert editor.text == "second"
        editor.show(first)
        assert editor.cursor_location == (0, 6)
        editor.undo()
        assert editor.text == "first"


async def test_control_codes_markup_and_huge_lines_show_as_harmless_text():
    app = Host("a: \x1b[31m[/]\tb\nc: " + "[" * 1_000_000)
    async with app.run_test(size=(40, 4)) as pilot:
        await pilot.pause()
        first, second = screen_text(app).split("\n")[:2]

    assert first.endswith("a: \ufffd[31m[/]→b")
    assert second.endswith("[[[…")
