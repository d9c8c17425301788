"""One read of a path at one site, with the places in it that a report can point at."""

from engine.analysis.names import Names
from engine.analysis.outline import Site, lineage
from engine.analysis.reading import Read
from engine.analysis.spans import key_edit, key_span, span_in
from engine.model.problems import Edit, Fix, Problem, Severity
from engine.model.specs import TaskSpec


class Spot:
    __slots__ = ("keys", "names", "outline", "path", "problems", "read", "site")

    def __init__(self, names: Names, site: Site, read: Read, problems: list[Problem]) -> None:
        self.names, self.site, self.read, self.problems = names, site, read, problems
        self.outline, self.path, self.keys = names.outline, read.path, read.keys

    def renaming(self, index: int, key: str) -> Edit:
        return key_edit(self.outline.text, self.site.node, self.path.steps[index], key)

    def is_tested_around(self) -> bool:
        """Whether a condition of this task or of one around it asks if something is there."""
        owner = self.site.owner
        specs = lineage(owner) if isinstance(owner, TaskSpec) else []
        tests = (spec.node.text(key) or "" for spec in specs for key in ("condition", "runIf", "when"))
        subject = str(self.keys[0]) if self.keys and self.path.name != "trigger" else self.path.name
        return any(subject in test and ("defined" in test or "??" in test) for test in tests)

    def before(self, index: int) -> str:
        """The path as it is written, up to a step."""
        return self.site.node.text[self.path.start : self.path.steps[index].start].rstrip()[:-1].rstrip()

    def key_span(self, index: int) -> tuple[int, int]:
        return key_span(self.outline.text, self.site.node, self.path.steps[index])

    def whole(self) -> tuple[int, int]:
        return self.span(self.path.start, self.path.end)

    def span(self, start: int, end: int) -> tuple[int, int]:
        return span_in(self.outline.text, self.site.node, start, end)

    def report(
        self,
        code: str,
        message: str,
        span: tuple[int, int],
        hint: str | None,
        fix: Fix | None = None,
        severity: Severity = "warning",
    ) -> None:
        self.problems.append(Problem(severity, code, message, *span, hint, fix))
