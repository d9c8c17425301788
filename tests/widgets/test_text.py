import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from widgets import states, units
from widgets.text import coloured, fit, literal, plain, plain_lines

TROUBLE = st.lists(st.sampled_from([*"\x1b[]0;m31\x07\r\n\t\x9b\u202e\ud800\x00漢a\\"]), max_size=30).map("".join)


def test_markup_is_shown_as_typed():
    assert literal("[red]x[/] [/]").plain == "[red]x[/] [/]"


def test_control_sequences_are_dropped_and_other_controls_are_visible():
    assert plain("a\x1b[2Jb\x1b]52;c;aGk=\x07c\x00d\ne") == "abc\ufffdd↵e"
    assert plain_lines("a\r\nb") == ["a", "b"]


def test_a_programs_colours_survive_and_its_cursor_moves_do_not():
    text = coloured("10%\r\x1b[2K\x1b[31mred\x1b[0m done\r")

    assert text.plain == "red done"
    assert [(span.start, span.end, span.style.color.number) for span in text.spans] == [(0, 3, 1)]


def test_a_megabyte_line_is_cut_and_says_so():
    assert plain("x" * 1_000_000, 10) == "xxxxxxxxxx… (999,990 more characters)"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TROUBLE, st.integers(0, 12))
def test_whatever_comes_in_is_printable_and_fits(text, width):
    assert plain(text).isprintable()
    assert coloured(text).plain.isprintable()
    assert cell_len(fit(plain(text), width)) == width


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.004, "4ms"), (0.9999, "1.0s"), (59.99, "1m 00s"), (185, "3m 05s"), (7800, "2h 10m"), (273600, "3d 4h")],
)
def test_durations_are_short(seconds, text):
    assert units.duration(seconds) == text


def test_ages_look_both_ways_and_sizes_round_up_to_the_next_unit():
    assert (units.age(0, now=300), units.age(86400 * 27, now=0)) == ("5m ago", "in 27d")
    assert [units.size(n) for n in (312, 48211, 999_999)] == ["312 B", "48.2 kB", "1.0 MB"]


def test_states_stay_apart_in_ascii():
    names = [None, "RUNNING", "SUCCESS", "WARNING", "FAILED", "RETRYING", "PAUSED", "BREAKPOINT", "KILLED", "SKIPPED"]
    glyphs = [states.to_ascii(states.glyph(name)) for name in names]

    assert len(set(glyphs)) == len(names)
    assert "".join(glyphs).isascii()


def test_a_program_cannot_hide_its_text_or_make_it_blink():
    (span,) = coloured("\x1b[31;8;5mgone").spans

    assert (span.style.color.number, span.style.conceal, span.style.blink) == (1, False, False)
