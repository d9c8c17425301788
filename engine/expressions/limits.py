"""How large a template may be, and how much it may do. docs/expressions.md states each limit."""

from engine.errors import LimitError

MAX_NESTING = 64
MAX_OPERATORS = 256
MAX_VALUES = 100_000
MAX_ITEMS = 1_000_000
MAX_ITERATIONS = 1_000_000
MAX_TEXT = 128 * 2**20
MAX_DIGITS = 4_000
MAX_PATTERN = 1_000
MAX_CALL_DEPTH = 50
MAX_RENDER_PASSES = 100
MAX_SECONDS = 10.0


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise LimitError(f"the text would be longer than the limit of {MAX_TEXT:,} characters")


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise LimitError(f"the list would have {count:,} items, and the limit is {MAX_ITEMS:,}")
