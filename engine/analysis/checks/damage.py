"""Text that was damaged on its way here."""

from engine.model.document import Document
from engine.model.problems import Problem


def with_damage_explained(problems: list[Problem], document: Document) -> list[Problem]:
    return problems
