"""Writes the reference of types from their classes: `python -m engine.analysis.reference docs/reference/types`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.analysis.describing import default_words, doc_of, type_example, type_words
from engine.analysis.names import Symbol, outputs_of
from engine.analysis.structure import bare
from engine.model.flow import Flow
from engine.model.models import ModelShape, TaggedShape, model_shape
from engine.model.options import TaskOptions, TriggerOptions
from engine.model.plugin import Plugin
from engine.model.shapes import ListShape, MapShape, Shape, UnionShape
from engine.plugins.registry import PREFIX, all_types

_NOTICE = "<!-- Written by `python -m engine.analysis.reference`. Change the classes, not this page. -->"


def pages() -> dict[str, str]:
    """The text of each page, by file name. A page holds one family, or one package of a large family."""
    by_page: dict[str, dict[str, type[Plugin]]] = {}
    for name, kind in all_types().items():
        parts = name.removeprefix(PREFIX).split(".")
        is_large = parts[0] in ("core", "jdbc", "aws", "gcp", "azure") and len(parts) > 2
        by_page.setdefault(".".join(parts[: 1 + is_large]), {})[name] = kind
    texts = {f"{page}.md": _page(page, kinds) for page, kinds in by_page.items()}
    return texts | {"README.md": _index(by_page), "flow.md": _flow_page()}


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    texts = pages()
    for stale in folder.glob("*.md"):
        if stale.name not in texts and _NOTICE in stale.read_text(encoding="utf-8"):
            stale.unlink()
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, [_NOTICE, *blocks])) + "\n"


def _index(by_page: dict[str, dict[str, type[Plugin]]]) -> str:
    rows = [
        (f"[{page}]({page}.md)", ", ".join(name.removeprefix(f"{PREFIX}{page}.") for name in kinds))
        for page, kinds in by_page.items()
    ]
    intro = (
        f"Each name follows `{PREFIX}`. The properties of a flow, and those that every task and trigger has, are on "
        "[a page of their own](flow.md)."
    )
    return _joined("# Types", intro, _table(("Package", "Types"), rows))


def _flow_page() -> str:
    models = {"A flow": Flow, "Every task": TaskOptions, "Every trigger": TriggerOptions}
    blocks = (f"## {title}\n\n{_properties(model_shape(model, False), {})}" for title, model in models.items())
    return _joined("# Flows, tasks and triggers", *blocks)


def _page(page: str, kinds: dict[str, type[Plugin]]) -> str:
    blocks = [f"# {page}"]
    described: dict[object, str] = {}
    for name, kind in kinds.items():
        outputs = list(_outputs(outputs_of(kind), ""))
        blocks += (
            f"## {name.removeprefix(PREFIX)}",
            _escaped(doc_of(kind)),
            f"```yaml\n{type_example(kind)}\n```",
            _properties(model_shape(kind), described),
            _table(("Output", "Meaning"), outputs),
            f"Needs the extra `{kind.extra[0]}`." if kind.extra else "",
            f"Tested with: {_escaped(kind.tested_with).rstrip('.')}." if kind.tested_with else "",
        )
    return _joined(*blocks)


def _properties(model: ModelShape, described: dict[object, str]) -> str:
    table = _table(("Property", "Type", "Default", "Meaning"), list(_rows(model, "", described)))
    lacking = ", ".join(f"`{key}`" for key in sorted(model.unsupported))
    return "\n\n".join(filter(None, (table, lacking and f"Not supported: {lacking}.")))


def _rows(
    model: ModelShape, prefix: str, described: dict[object, str], skip: ModelShape | None = None
) -> Iterator[tuple[str, ...]]:
    """`described` has the nested groups that this page has spelt out already, and where."""
    for key, field in model.fields.items():
        if skip and key in skip.fields and skip.fields[key].doc == field.doc:
            continue
        default, nested = default_words(field), _nested(field.shape)
        doc = field.doc + "".join(f" Also spelt `{name}`." for name in field.former_names)
        where = described.get(group := tuple(each.model for each in nested)) if nested else None
        doc += f" Its properties are as for `{where}`." if where else ""
        yield (
            f"`{prefix}{key}`",
            type_words(field.shape),
            "required" if field.required else default and f"`{default}`",
            doc,
        )
        if nested and not where:
            described[group] = f"{model.tag.rpartition('.')[2]}.{prefix}{key}".lstrip(".")
            for member in nested:
                inner = f"{prefix}{key}" + (f"[{member.tag}]." if member.tag else ".")
                if member.tag:
                    yield f"`{prefix}{key}.type`", f"`{member.tag}`", "", doc_of(member.model).replace("\n", " ")
                yield from _rows(member, inner, described, None if member is nested[0] else _common(nested))


def _common(members: list[ModelShape]) -> ModelShape | None:
    """The base that the members of a union share, whose properties are listed with the first alone."""
    bases = (base for base in members[0].model.__mro__ if all(issubclass(each.model, base) for each in members))
    return model_shape(next(bases))


def _nested(shape: Shape | None) -> list[ModelShape]:
    shape = bare(shape)
    if isinstance(shape, ListShape | MapShape):
        return _nested(shape.item if isinstance(shape, ListShape) else shape.value)
    if isinstance(shape, UnionShape):
        return [model for member in shape.members for model in _nested(member)]
    return (
        list(shape.members.values())
        if isinstance(shape, TaggedShape)
        else [shape]
        if isinstance(shape, ModelShape)
        else []
    )


def _outputs(symbol: Symbol, prefix: str) -> Iterator[tuple[str, str]]:
    for name, member in symbol.members.items():
        yield f"`{prefix}{name}`", member.doc
        yield from _outputs(member.each or member, f"{prefix}{name}{'[]' if member.each else ''}.")


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    cells = ([_escaped(cell).replace("|", "\\|").replace("\n", " ") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else ""


def _escaped(text: str) -> str:
    """Outside code spans, Markdown would take angle brackets for HTML."""
    return "`".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(text.split("`")))


if __name__ == "__main__":
    write(Path(sys.argv[1] if sys.argv[1:] else "docs/reference/types"))
