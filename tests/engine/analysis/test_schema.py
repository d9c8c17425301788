"""The JSON Schema and the reference, which both derive from the types."""

import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from engine.analysis.reference import pages
from engine.analysis.schema import flow_schema
from engine.model.yaml import load_yaml
from tests.support.analysis import flow

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(flow_schema())


def test_the_schema_accepts_every_example(validator):
    for path in (ROOT / "flows").glob("*.yaml"):
        assert [error.message for error in validator.iter_errors(load_yaml(path.read_text()))] == []


@pytest.mark.parametrize(
    ("task", "is_valid"),
    [
        ("{id: a, type: $Log, message: hi, level: warn}", True),
        ('{id: a, type: $Log, level: "{{ vars.level }}"}', True),
        ("{id: a, type: $Unknown, anything: 1}", True),
        ("{id: a, type: $Log, mesage: hi}", False),
        ("{id: a, type: $Log, level: LOUD}", False),
        ("{id: a, type: $Log, retry: {type: constant, intervall: PT1S}}", False),
        ("{id: a, type: $Sequential, tasks: [{type: $Log}]}", False),
    ],
)
def test_the_schema_tells_sound_tasks_from_wrong_ones(validator, task, is_valid):
    assert validator.is_valid(load_yaml(flow(f"tasks: [{task}]"))) == is_valid


def test_the_reference_has_every_type_property_and_output():
    def structure(text):
        return re.findall(r"(?m)^#+ .*|^\| `[^`]*`", text)

    written = {path.name: structure(path.read_text()) for path in (ROOT / "docs/reference/types").glob("*.md")}

    assert written == {name: structure(text) for name, text in pages().items()}, (
        "run: python -m engine.analysis.reference"
    )
