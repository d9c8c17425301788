"""A choice of words, of which flowdeck lacks some that Kestra has."""

from typing import Any, ClassVar

from engine.model.nodes import Scalar
from engine.model.pending import BROKEN
from engine.model.reader import Reader
from engine.model.shapes import ChoiceShape, Shape


class PartialChoice(str):
    """Subclass it, and annotate a property with the subclass. A lacking word is a gap, not an error in the flow."""

    words: ClassVar[tuple[str, ...]]
    lacking: ClassVar[tuple[str, ...]]

    @classmethod
    def own_shape(cls, rendered: bool) -> Shape:
        return _PartialChoiceShape(cls, rendered)


class _PartialChoiceShape(ChoiceShape):
    def __init__(self, choice: type[PartialChoice], rendered: bool) -> None:
        super().__init__({word: word for word in choice.words}, rendered)
        self._lacking = choice.lacking

    def read_scalar(self, node: Scalar, reader: Reader) -> Any:
        if node.text.upper() not in self._lacking:
            return super().read_scalar(node, reader)
        message = f'flowdeck does not support {node.text} as "{reader.property_name}"'
        reader.report("warning", "unsupported-property", message, node, f"it has {', '.join(self.choices)}")
        return BROKEN
