"""A test file: the flow that it tests, and for each case the fixtures and assertions."""

from typing import Annotated, Any, Literal

from msgspec import field
from msgspec.json import encode

from engine.model.base import NOT_EMPTY, Later, Model
from engine.model.models import model_shape
from engine.model.nodes import Scalar, data_of
from engine.model.problems import Problem, Source
from engine.model.reader import Reader
from engine.model.records import State
from engine.model.yaml import YamlError, parse_yaml

CASE_TYPE = "io.kestra.core.tests.flow.UnitTest"

_EndState = Literal["SUCCESS", "WARNING", "FAILED", "SKIPPED", "KILLED", "CANCELLED"]


class TaskFixture(Model):
    unsupported = ("assets",)

    id: Annotated[str, "The task to mock."]
    value: Annotated[str | None, "Only for this value of its loop."] = None
    state: Annotated[_EndState, "The state that it ends in."] = "SUCCESS"
    outputs: Annotated[dict[str, Any], "Its outputs. They are rendered, and may read `files`."] = {}
    description: Annotated[str | None, "A note for readers."] = None


class TriggerFixture(Model):
    id: Annotated[str, "The trigger's id."]
    type: Annotated[str, "The trigger's type."]
    variables: Annotated[dict[str, Any], "What the flow reads as `trigger`."] = {}


class Fixtures(Model):
    inputs: Annotated[dict[str, str | list[Any] | dict[str, Any]], "The flow's inputs."] = {}
    files: Annotated[dict[str, str], "The content of each file, whose URI is then `files['name']`."] = {}
    tasks: Annotated[list[TaskFixture], "Tasks that don't run."] = []
    trigger: Annotated[TriggerFixture | None, "Start as this trigger would."] = None
    kv: Annotated[dict[str, Any], "Keys of the flow's namespace, or NAMESPACE/KEY. Kestra lacks this fixture."] = {}
    secrets: Annotated[dict[str, str], "Stand-ins for secrets. Kestra lacks this fixture."] = {}


class Assertion(Model):
    value: Annotated[Later[str], "An expression for what was seen."]
    task_id: Annotated[str | None, "The task that it is about, for the report."] = None
    description: Annotated[str | None, "A note for the report."] = None
    error_message: Annotated[str | None, "What to say if it fails."] = None
    equal_to: Annotated[str | list[Any] | dict[str, Any] | None, "It must equal this."] = None
    not_equal_to: Annotated[str | list[Any] | dict[str, Any] | None, "It must differ from this."] = None
    contains: Annotated[str | None, "Its text must hold this."] = None
    starts_with: Annotated[str | None, "Its text must start with this."] = None
    ends_with: Annotated[str | None, "Its text must end with this."] = None
    greater_than: Annotated[str | None, "It must be a number above this."] = None
    greater_than_or_equal_to: Annotated[str | None, "It must be a number not below this."] = None
    less_than: Annotated[str | None, "It must be a number below this."] = None
    less_than_or_equal_to: Annotated[str | None, "It must be a number not above this."] = None
    in_: Annotated[list[str] | str | None, "It must be one of these."] = None
    not_in: Annotated[list[str] | str | None, "It must be none of these."] = None
    is_null: Annotated[bool | str | None, "It must be null, or with false not null."] = None
    is_not_null: Annotated[bool | str | None, "It must not be null, or with false be null."] = None

    def __post_init__(self) -> None:
        if not self.tests():
            raise ValueError("an assertion needs a test, such as equalTo or contains")

    @property
    def expression(self) -> str:
        """`value` as it is written; a list or map as JSON."""
        assert self.value.node is not None
        return node.text if isinstance(node := self.value.node, Scalar) else encode(data_of(node)).decode()

    @property
    def start(self) -> int:
        assert self.value.node is not None
        return self.value.node.start

    def tests(self) -> dict[str, Any]:
        """What is expected, by the operator's name in YAML."""
        names = zip(self.__struct_fields__[4:], self.__struct_encode_fields__[4:], strict=True)
        return {key: expected for name, key in names if (expected := getattr(self, name)) is not None}


class Case(Model):
    id: Annotated[str, "The case's name."]
    type: Annotated[Literal["io.kestra.core.tests.flow.UnitTest"] | None, "Kestra requires it."] = None
    description: Annotated[str | None, "A note for readers."] = None
    disabled: Annotated[bool, "Skip it."] = False
    fixtures: Annotated[Fixtures, "What the run is given."] = field(default_factory=Fixtures)
    expected_state: Annotated[State, "The state that the execution must end in."] = State.SUCCESS
    assertions: Annotated[list[Assertion], "What must hold afterwards."] = []


class Suite(Model):
    id: Annotated[str, "The suite's name."]
    namespace: Annotated[str, "The flow's namespace."]
    flow_id: Annotated[str, "The flow's id."]
    description: Annotated[str | None, "A note for readers."] = None
    disabled: Annotated[bool, "Skip every case."] = False
    test_cases: Annotated[list[Case], "The cases.", NOT_EMPTY]


def read_suite(source: Source) -> tuple[Suite | None, list[Problem]]:
    """The suite, or None and the reasons."""
    reader = Reader()
    reader.path.append("the test")
    try:
        root = parse_yaml(source.text, reader.problems.append)
    except YamlError as error:
        return None, [error.problem]
    if root is None:
        return None, [Problem("error", "not-a-test", "the file is empty", 0, 0)]
    suite = model_shape(Suite, False).read(root, reader)
    problems = [problem for problem in reader.problems if problem.severity == "error" or problem.is_gap]
    return (None if problems else suite), problems
