"""The error of a template, which knows its place in the text."""

from engine.errors import FlowdeckError


class ExpressionError(FlowdeckError):
    """A template that cannot be parsed or rendered. `template[start:end]` is the part at fault."""

    def __init__(
        self, message: str, *, hint: str | None = None, template: str = "", start: int = 0, end: int = 0
    ) -> None:
        super().__init__(message, hint=hint)
        self.template = template
        self.start = start
        self.end = end
