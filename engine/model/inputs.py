"""The types of input, each with the way from what a person typed to the value that the flow reads."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import FlowdeckError, nearest
from engine.expressions import parse_json, to_text
from engine.model.base import NOT_EMPTY, Checked, Formerly, Later, Model
from engine.model.data import to_data
from engine.model.options import DOTTED_ID
from engine.model.pending import Mismatch
from engine.model.shapes import AnyShape, ListShape, ScalarShape, describe
from engine.model.yaml import load_yaml
from engine.paths import is_file_uri

ItemType = Literal[
    "STRING", "INT", "FLOAT", "BOOL", "BOOLEAN", "DATETIME", "DATE", "TIME", "DURATION", "JSON", "YAML", "URI", "EMAIL",
    "FILE",
]  # fmt: skip
ValueType = Literal[ItemType, "SECRET", "SELECT", "ENUM", "MULTISELECT", "ARRAY"]
_COMPOUND = ("ARRAY", "SECRET", "SELECT", "MULTISELECT", "ENUM")


def _matches(pattern: str, text: str = "") -> bool:
    from engine.expressions.regex import matches

    return matches(pattern, text)


class DependsOn(Model):
    inputs: Annotated[list[str], "The inputs to resolve first."] = []
    condition: Annotated[Later[str] | None, "The input is used only if this is true."] = None


class InputBase(Model):
    is_text: ClassVar[bool] = False
    """Whether empty text is a value of this type, rather than no value."""

    id: Annotated[str, "The name under `inputs`. Dots nest.", DOTTED_ID, Formerly("name")]
    display_name: Annotated[str | None, "The label in the form."] = None
    description: Annotated[str | None, "Help for whoever fills it in."] = None
    required: Annotated[bool, "Refuse a run that has no value for it."] = True
    defaults: Annotated[Later[Any] | None, "The value when none is given.", Formerly("default", portable=False)] = None
    prefill: Annotated[Later[str] | None, "A suggestion for the form, which may be cleared."] = None
    depends_on: Annotated[DependsOn | None, "Use it only when other inputs have certain values."] = None

    def __post_init__(self) -> None:
        if self.defaults and self.prefill:
            raise ValueError('an input cannot have both "defaults" and "prefill"')

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    def parse(self, value: Any) -> Any:
        """The checked value, as data, from text or data. Raises Mismatch."""
        raise NotImplementedError


class _TypedAsText(InputBase):
    defaults: Annotated[Later[str] | None, "The value when none is given.", Formerly("default", portable=False)] = None


class StringInput(_TypedAsText, tag="STRING"):
    """Any text."""

    is_text = True
    validator: Annotated[str | None, "A regular expression for the whole value.", Checked(_matches)] = None

    def parse(self, value: Any) -> str:
        text = to_text(value)
        if self.validator and not _matches(self.validator, text):
            raise Mismatch(f"it must match the pattern {self.validator}")
        return text


class SecretInput(StringInput, tag="SECRET"):
    """Text that is stored encrypted and shown masked."""


class EmailInput(_TypedAsText, tag="EMAIL"):
    """An email address."""

    is_text = True

    def parse(self, value: Any) -> str:
        text = to_text(value).strip()
        if text and not re.fullmatch(r"[\w!#$%&'*+/=?`{|}~^.-]+@[A-Za-z0-9.-]+", text):
            raise Mismatch(f"expected an email address, not {describe(value)}")
        return text


class UriInput(_TypedAsText, tag="URI"):
    """An address with a scheme."""

    def parse(self, value: Any) -> str:
        text = to_text(value).strip()
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:\S+", text):
            raise Mismatch(f"expected a URI, not {describe(value)}", hint="start with a scheme, such as https://")
        return text


def _bounded(kind: type, value: Any, low: Any, high: Any, words: tuple[str, str] = ("at least", "at most")) -> Any:
    parsed = ScalarShape(kind, rendered=True).convert(value)
    try:
        if low is not None and not parsed >= low:
            raise Mismatch(f"it must be {words[0]} {to_text(to_data(low))}")
        if high is not None and not parsed <= high:
            raise Mismatch(f"it must be {words[1]} {to_text(to_data(high))}")
    except TypeError:
        raise Mismatch(f"expected a time without an offset, not {describe(value)}") from None
    return parsed


_TIME_WORDS = ("no earlier than", "no later than")


class IntInput(_TypedAsText, tag="INT"):
    """A whole number."""

    min: Annotated[int | None, "The smallest value allowed."] = None
    max: Annotated[int | None, "The largest value allowed."] = None

    def parse(self, value: Any) -> Any:
        return _bounded(int, value, self.min, self.max)


class FloatInput(_TypedAsText, tag="FLOAT"):
    """A number."""

    min: Annotated[float | None, "The smallest value allowed."] = None
    max: Annotated[float | None, "The largest value allowed."] = None

    def parse(self, value: Any) -> Any:
        number = _bounded(float, value, self.min, self.max)
        if number - number != 0:
            raise Mismatch(f"expected a finite number, not {describe(value)}")
        return number


class BoolInput(_TypedAsText, tag="BOOL"):
    """True or false."""

    def parse(self, value: Any) -> Any:
        return _bounded(bool, value, None, None)


class BooleanInput(BoolInput, tag="BOOLEAN"):
    """The older name of BOOL."""


class DateTimeInput(_TypedAsText, tag="DATETIME"):
    """An instant, given with an offset and kept in UTC."""

    after: Annotated[datetime | None, "The earliest instant allowed."] = None
    before: Annotated[datetime | None, "The latest instant allowed."] = None

    def parse(self, value: Any) -> Any:
        return to_data(_bounded(datetime, value, self.after, self.before, _TIME_WORDS).astimezone(UTC))


class DateInput(_TypedAsText, tag="DATE"):
    """A day."""

    after: Annotated[date | None, "The earliest day allowed."] = None
    before: Annotated[date | None, "The latest day allowed."] = None

    def parse(self, value: Any) -> Any:
        # Kestra takes the day of a default such as `{{ now() }}`.
        if instant := re.fullmatch(r"(\d{4}-\d\d-\d\d)T[\d:.]+Z?", to_text(value)):
            value = instant[1]
        return to_data(_bounded(date, value, self.after, self.before, _TIME_WORDS))


class TimeInput(_TypedAsText, tag="TIME"):
    """A time of day."""

    after: Annotated[time | None, "The earliest time allowed."] = None
    before: Annotated[time | None, "The latest time allowed."] = None

    def parse(self, value: Any) -> Any:
        return to_data(_bounded(time, value, self.after, self.before, _TIME_WORDS))


class DurationInput(_TypedAsText, tag="DURATION"):
    """A length of time, such as PT5M."""

    min: Annotated[timedelta | None, "The shortest duration allowed."] = None
    max: Annotated[timedelta | None, "The longest duration allowed."] = None

    def parse(self, value: Any) -> Any:
        return to_data(_bounded(timedelta, value, self.min, self.max))


class JsonInput(_TypedAsText, tag="JSON"):
    """JSON text, which the flow reads as data."""

    json_schema: Annotated[str | None, "A JSON Schema that the value must meet.", Checked(parse_json)] = None

    def parse(self, value: Any) -> Any:
        try:
            data = to_data(parse_json(value)) if isinstance(value, str) else value
        except (FlowdeckError, ValueError) as error:
            raise Mismatch(f"expected JSON, not {describe(value)}", hint=str(error)) from None
        if self.json_schema:
            _check_schema(data, parse_json(self.json_schema))
        return data


def _check_schema(data: Any, schema: Any) -> None:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        jsonschema.validate(data, schema, registry=Registry())  # an empty registry fetches no remote $ref
    except jsonschema.ValidationError as error:
        raise Mismatch(f"it does not meet its jsonSchema at {error.json_path}: {error.message}") from None
    except (jsonschema.SchemaError, Unresolvable) as error:
        raise Mismatch(f"its jsonSchema is not valid: {getattr(error, 'message', error)}") from None


class YamlInput(_TypedAsText, tag="YAML"):
    """YAML text, which the flow reads as data."""

    def parse(self, value: Any) -> Any:
        try:
            return load_yaml(value) if isinstance(value, str) else value
        except FlowdeckError as error:
            raise Mismatch(f"it is not valid YAML: {error}") from None


class FileInput(_TypedAsText, tag="FILE"):
    """A file, which the flow reads by its kestra:// URI."""

    obsolete = {"extension": "the stored file keeps the name that it was given with"}

    allowed_file_extensions: Annotated[list[str] | None, "The endings allowed, such as .csv."] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        default = self.defaults and self.defaults.value
        if isinstance(default, str) and not is_file_uri(default):
            raise ValueError("the default of a FILE input must be a nsfile:// or file:// URI")

    def parse(self, value: Any) -> str:
        name = to_text(value).strip()
        endings = tuple(ending.lower() for ending in self.allowed_file_extensions or ())
        if endings and not name.lower().endswith(endings):
            raise Mismatch(f"the file's name must end in {' or '.join(endings)}")
        return name


class ChoiceInput(InputBase):
    values: Annotated[list[str] | None, "The choices.", Formerly("options")] = None
    expression: Annotated[Later[list[str]] | None, "An expression that gives the choices."] = None
    allow_custom_value: Annotated[bool, "Accept values that are not among the choices."] = False
    auto_select_first: Annotated[bool, "Use the first choice when none is given."] = False

    def _choose(self, value: Any) -> str:
        text, choices = to_text(value), self.values or []
        if text in choices or self.allow_custom_value:
            return text
        if len(alike := [choice for choice in choices if choice.casefold() == text.strip().casefold()]) == 1:
            return alike[0]
        listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
        raise Mismatch(f"expected one of {listed}, not {describe(value)}", likely=nearest(text, choices))


class SelectInput(ChoiceInput, tag="SELECT"):
    """One of a list of choices."""

    defaults: Annotated[Later[str] | None, "The value when none is given.", Formerly("default", portable=False)] = None
    is_radio: Annotated[bool, "Show all the choices at once."] = False

    def parse(self, value: Any) -> str:
        return self._choose(value) if self.required else to_text(value)


class EnumInput(SelectInput, tag="ENUM"):
    """The older name of SELECT."""


def _items(value: Any, item_type: str) -> list[Any]:
    """A JSON array or, as people type one, words between commas."""
    if isinstance(value, str) and not value.lstrip().startswith(("[", "{")) and item_type not in ("JSON", "YAML"):
        return [word.strip() for word in value.split(",") if word.strip()]
    return ListShape(AnyShape(False), False).convert(value)


def _refuse_compound_items(item_type: str) -> None:
    if item_type in _COMPOUND:
        raise ValueError(f"itemType cannot be {item_type}")


class MultiselectInput(ChoiceInput, tag="MULTISELECT"):
    """Any number of a list of choices."""

    defaults: Annotated[
        Later[list[str]] | None, "The values when none are given.", Formerly("default", portable=False)
    ] = None
    item_type: Annotated[ValueType, "The type of each item."] = "STRING"

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse_compound_items(self.item_type)

    def parse(self, value: Any) -> list[Any]:
        return [parse_as(self.item_type, self._choose(item)) for item in _items(value, self.item_type)]


class ArrayInput(InputBase, tag="ARRAY"):
    """A list of values of one type."""

    item_type: Annotated[ValueType, "The type of each item."]

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse_compound_items(self.item_type)

    def parse(self, value: Any) -> list[Any]:
        return [parse_as(self.item_type, item) for item in _items(value, self.item_type)]


ValueInput = (
    StringInput | IntInput | FloatInput | BoolInput | SelectInput | MultiselectInput | ArrayInput | DateInput
    | DateTimeInput | TimeInput | DurationInput | JsonInput | YamlInput | FileInput | UriInput | EmailInput
    | SecretInput | BooleanInput | EnumInput
)  # fmt: skip


class FormInput(InputBase, tag="FORM"):
    """A group of inputs, read as `inputs.form.child`."""

    inputs: Annotated[list[ValueInput], "The inputs in the group.", NOT_EMPTY]


Input = ValueInput | FormInput

_UNCONSTRAINED: dict[str, InputBase] = {}


def parse_as(type_name: str, value: Any) -> Any:
    """Convert an array's item or a flow's output as an input of that type would be."""
    if type_name in ("ARRAY", "MULTISELECT"):
        return ListShape(AnyShape(False), False).convert(value)
    if type_name in ("SELECT", "ENUM"):
        return to_text(value)
    if type_name not in _UNCONSTRAINED:
        kind = next(kind for kind in ValueInput.__args__ if kind.__struct_config__.tag == type_name)
        _UNCONSTRAINED[type_name] = kind(id="item")
    return _UNCONSTRAINED[type_name].parse(value)
