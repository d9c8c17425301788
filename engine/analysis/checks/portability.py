"""What one version of Kestra would refuse, or do differently."""

from engine.analysis.outline import Outline
from engine.model.problems import Problem


def with_portability(problems: list[Problem], outline: Outline, portable: str | None) -> list[Problem]:
    return problems
