"""Slips in `pluginDefaults`. A type that matches nothing, and a key that fits nothing, are passed over in silence."""

from collections.abc import Iterator

from msgspec.structs import replace

from engine.analysis.outline import Outline
from engine.errors import nearest
from engine.model.document import maps_under
from engine.model.models import model_shape
from engine.model.nodes import Mapping, Scalar
from engine.model.options import TaskOptions, TriggerOptions
from engine.model.plugin import Plugin
from engine.model.problems import Problem
from engine.model.reader import Reader, replacement
from engine.plugins.aliases import current_name
from engine.plugins.registry import find_type


def check_plugin_defaults(outline: Outline) -> Iterator[Problem]:
    specs = [*outline.tasks, *outline.triggers]
    used: dict[str, type[Plugin] | None] = {current_name(spec.type): spec.kind for spec in specs}
    used |= {str(kind.__struct_config__.tag): kind for spec in specs for kind in spec.plugins}
    for entry in maps_under(outline.root, "pluginDefaults") or maps_under(outline.root, "taskDefaults"):
        place, values = entry.entries.get("type"), entry.entries.get("values")
        if not (isinstance(place, Scalar) and isinstance(values, Mapping)):
            continue
        kinds = [kind for name, kind in used.items() if name.startswith(current_name(place.text))]
        if not kinds and not any(spec.type.startswith(place.text) for spec in specs):
            yield from _check_type(place)
        elif kinds and all(kinds):
            yield from _check_keys(values, [kind for kind in kinds if kind], is_one_type=bool(find_type(place.text)))


def _check_type(place: Scalar) -> Iterator[Problem]:
    """Only the name of a class can be told from the start of a name."""
    if place.text.rpartition(".")[2][:1].isupper() and not find_type(place.text):
        from engine.model.unknown_types import report_unknown_type

        report_unknown_type(place, reader := Reader())
        for problem in (each for each in reader.problems if each.fix):
            yield replace(problem, severity="warning", code="unused-default")


def _check_keys(values: Mapping, kinds: list[type[Plugin]], is_one_type: bool) -> Iterator[Problem]:
    """Under the start of several names, a key may be meant for a type that this flow doesn't use."""
    shapes = [*map(model_shape, kinds), model_shape(TaskOptions, False), model_shape(TriggerOptions, False)]
    known = {key for shape in shapes for key in (*shape.spellings, *shape.unsupported, *shape.obsolete)}
    for key, place in values.keys.items():
        likely = None if key in known else nearest(key, sorted(known - values.keys.keys()), 0.8)
        if likely or (is_one_type and key not in known):
            message = f'no task that this default matches has the property "{key}"'
            hint, fix = (f'did you mean "{likely}"?', replacement(place, likely)) if likely else ("remove it", None)
            yield Problem("warning", "unused-default", message, place.start, place.end, hint, fix)
