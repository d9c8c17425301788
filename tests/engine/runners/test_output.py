import json
from itertools import pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from engine.masking import Masker
from engine.model.records import Level
from engine.runners.output import CHUNK_BYTES, Printed

SECRET = "sésame-ouvre-toi"


def read(writes, secrets=()):
    """What one stream makes of these writes: the log's lines, the outputs, and the warnings."""
    masker, lines, warnings = Masker(secrets), [], []
    log = SimpleNamespace(
        lines=lambda _level, text: lines.extend(masker.mask_bytes(text).split(b"\n")),
        message=lambda level, _text: Level(level),
        warn=warnings.append,
    )
    printed = Printed(SimpleNamespace(log=log, run=SimpleNamespace(masker=masker), metric=lambda *_: None))
    for data in writes:
        printed.stdout.feed(data)
    printed.close()
    return lines, printed.vars, warnings


def divided(data, cuts):
    places = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    return [data[start:end] for start, end in pairwise(places) if end > start]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["P1D", "timer", "WARN"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "type", "value", "tags", "level", "message"]), inner)
    ),
    max_leaves=8,
)
plain_lines = st.text(st.characters(exclude_characters="\r\n", codec="utf-8"), max_size=20).filter(
    lambda text: not text.startswith("::{")
)
cuts = st.lists(st.integers(0, 10_000), max_size=8)


@given(
    st.lists(plain_lines | st.dictionaries(st.text(max_size=3), values, max_size=2)),
    st.sampled_from(["\n", "\r\n"]),
    cuts,
)
def test_lines_and_outputs_are_the_same_however_the_writes_divide_them(entries, ending, cuts):
    texts = [entry if isinstance(entry, str) else f"::{json.dumps({'outputs': entry})}::" for entry in entries]

    lines, outputs, warnings = read(divided("".join(text + ending for text in texts).encode(), cuts))

    assert lines == [entry.encode() for entry in entries if isinstance(entry, str)]
    assert outputs == {name: value for entry in entries if isinstance(entry, dict) for name, value in entry.items()}
    assert warnings == []


@given(
    st.binary(max_size=30)
    | st.dictionaries(st.sampled_from(["outputs", "metrics", "logs"]), values).map(
        lambda data: json.dumps(data)[1:-1].encode()
    )
)
def test_any_data_line_is_taken_or_warned_of(inside):
    lines, _, warnings = read([b"::{" + inside.replace(b"\n", b"").replace(b"\r", b"") + b"}::\nnext\n"])

    assert lines == [b"next"]
    assert len(warnings) <= 1


@given(st.integers(-40, 40), st.integers(0, 20))
def test_a_secret_across_the_cut_of_a_long_line_is_masked(offset, first_write):
    data = b"x" * (CHUNK_BYTES + offset) + SECRET.encode() + "é".encode() * CHUNK_BYTES

    lines, _, _ = read(divided(data, [CHUNK_BYTES + first_write, 2 * CHUNK_BYTES + 1]), [SECRET])

    assert b"".join(lines) == data.replace(SECRET.encode(), b"******")
    assert 1 < len([line.decode() for line in lines]) < 5


def test_a_long_line_of_outputs_is_not_cut():
    data = f"::{json.dumps({'outputs': {'big': 'x' * 3 * CHUNK_BYTES}})}::".encode()

    lines, outputs, _ = read(divided(data, range(0, len(data), 65536)))

    assert (lines, len(outputs["big"])) == ([], 3 * CHUNK_BYTES)


def test_a_line_nested_too_deeply_gives_a_warning():
    assert len(read([b'::{"outputs":{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}}::\n"])[2]) == 1
