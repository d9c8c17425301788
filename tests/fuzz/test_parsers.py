"""The targets of the long fuzzing run, on a few damaged samples each."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.parsers import SAMPLES


@pytest.mark.parametrize("target", SAMPLES)
@settings(max_examples=60)
@given(st.data())
def test_a_damaged_sample_gives_a_result_or_an_error_of_our_own(target, data):
    sample = data.draw(st.sampled_from(SAMPLES[target]))
    start = data.draw(st.integers(0, len(sample)))
    inserted = data.draw(st.text(sorted(set(sample)), max_size=4) | st.text(max_size=2))

    target(sample[:start] + inserted + sample[start + data.draw(st.integers(0, 8)) :])
