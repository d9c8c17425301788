"""Java's DecimalFormat, in the locale en_US.

Babel reads the same patterns, but pads, groups and rounds differently: `#.00`, `#,##,###`, 2.675.
"""

import re
from decimal import MAX_PREC, ROUND_HALF_EVEN, Context, Decimal

from engine.errors import FlowdeckError
from engine.expressions import limits
from engine.expressions.values import Number, describe

_AFFIX = r"(?>(?:'[^']*'|[^#0,.;'])*)"
_PATTERN = re.compile(
    rf"""(?P<prefix>{_AFFIX})
    (?P<whole>[#,]*+[0,]*+)(?P<point>\.(?P<fraction>0*+\#*+))?(?:E(?P<exponent>0++))?
    (?P<suffix>{_AFFIX})
    (?:;(?P<negative_prefix>{_AFFIX})[#0,.]*+(?:E0++)?(?P<negative_suffix>{_AFFIX}))?""",
    re.VERBOSE,
)
EXACT = Context(prec=MAX_PREC)


def format_number(number: Number, pattern: str) -> str:
    """The number by a pattern such as `#,##0.00`, rounded half to even. Raises FlowdeckError."""
    parts = _PATTERN.fullmatch(pattern or "#,##0." + "#" * 340)
    if not parts or parts["whole"].endswith(",") or len(pattern) > limits.MAX_PATTERN:
        hint = "write 0 for a digit and # for an optional one, as in #,##0.00"
        raise FlowdeckError(f"{describe(pattern)} is not a number format", hint=hint)
    unquoted = re.sub("'[^']*'", "", parts["prefix"] + parts["suffix"])
    number = number * (100 if "%" in unquoted else 1000 if "‰" in unquoted else 1)
    exact = Decimal(number)
    if exact.is_nan():
        return "NaN"
    prefix, suffix = parts["prefix"], parts["suffix"]
    if exact.is_signed():
        negative = parts["negative_prefix"] or "", parts["negative_suffix"] or ""
        prefix, suffix = negative if any(negative) and negative != (prefix, suffix) else ("-" + prefix, suffix)
    limits.check_text(abs(exact.adjusted()))
    return _affix(prefix) + ("∞" if exact.is_infinite() else _digits(number, parts)) + _affix(suffix)


def _affix(text: str) -> str:
    return re.sub(
        "((?:'[^']*')+)|¤¤|¤",
        lambda match: {"¤": "$", "¤¤": "USD", "''": "'"}.get(match[0]) or match[0][1:-1].replace("''", "'"),
        text,
    )


def _rounded(number: Number, places: int) -> Decimal:
    """A float has the digits that it prints with; only where some must go does its exact value decide."""
    unit = Decimal(1).scaleb(-places)
    printed = Decimal(str(number)).copy_abs()
    rounded = printed.quantize(unit, context=EXACT)
    return rounded if rounded == printed else Decimal(number).copy_abs().quantize(unit, ROUND_HALF_EVEN, EXACT)


def _digits(number: Number, parts: re.Match[str]) -> str:
    whole_pattern, fraction_pattern = parts["whole"].replace(",", ""), parts["fraction"] or ""
    least_whole, least_fraction = whole_pattern.count("0"), fraction_pattern.count("0")
    if parts["point"] and "0" not in whole_pattern + fraction_pattern:
        # Java reads "#.##" as "0.##", and ".##" as ".0#".
        least_whole, least_fraction = (1, 0) if whole_pattern else (0, min(1, len(fraction_pattern)))
    exponent = ""
    if parts["exponent"]:
        value, power = _scientific(number, least_whole, len(whole_pattern), len(fraction_pattern))
        exponent = f"E{'-' * (power < 0)}{abs(power):0{len(parts['exponent'])}}"
    else:
        value = _rounded(number, len(fraction_pattern))
    whole, _, fraction = format(value, "f").partition(".")
    whole, fraction = whole.lstrip("0").zfill(least_whole), fraction.rstrip("0").ljust(least_fraction, "0")
    if "," in parts["whole"] and not exponent:
        size = len(parts["whole"].rpartition(",")[2])
        whole = ",".join(whole[max(end - size, 0) : end] for end in reversed(range(len(whole), 0, -size)))
    point = "." if fraction or parts["point"] == "." else ""
    return (whole or ("" if fraction else "0")) + point + fraction + exponent


def _scientific(number: Number, least_whole: int, most_whole: int, most_fraction: int) -> tuple[Decimal, int]:
    if not number:
        return Decimal(0), 0
    value = _rounded(number, most_whole + most_fraction - 1 - Decimal(str(number)).adjusted())
    if most_whole > max(least_whole, 1):  # engineering notation: the exponent is a multiple of the width
        power = value.adjusted() // most_whole * most_whole
    else:
        power = value.adjusted() + 1 - least_whole
    return value.scaleb(-power, EXACT), power
