"""Small charts made of block characters."""

from collections.abc import Sequence

from rich.text import Text

_BLOCKS = " ▁▂▃▄▅▆▇█"
_STEPS = len(_BLOCKS) - 1


def _steps(value: float, peak: float, steps: int) -> int:
    """Anything above zero gets at least one step."""
    return max(1, round(value / peak * steps)) if value > 0 else 0


def sparkline(values: Sequence[float], styles: Sequence[str] = ()) -> Text:
    """One cell for each value, with zero as the lowest block, dimmed."""
    peak = max(values, default=0)
    line = Text()
    for index, value in enumerate(values):
        # Never the full block, which would run into the line above.
        height = _steps(value, peak, _STEPS - 1)
        line.append(_BLOCKS[height or 1], (styles[index] if styles else "cyan") if height else "dim")
    return line


def columns(values: Sequence[float], styles: Sequence[str], height: int) -> list[Text]:
    """A column chart `height` lines tall, from the top line down, on a dim base line."""
    peak = max(values, default=0)
    heights = [_steps(value, peak, height * _STEPS) for value in values]
    return [
        Text.assemble(
            *(
                (_BLOCKS[max(level == 0, min(_STEPS, steps - level * _STEPS))], style if steps else "dim")
                for steps, style in zip(heights, styles, strict=True)
            )
        )
        for level in reversed(range(height))
    ]


def progress_bar(done: float, total: float, width: int, style: str = "green") -> Text:
    """How much of `total` is `done`. The bar is full only when all is."""
    filled = int(width * done / total) if total else 0
    return Text.assemble(("█" * filled, style), ("░" * (width - filled), "dim"))
