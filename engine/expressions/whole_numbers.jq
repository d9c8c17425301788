# jq computes in doubles, which round whole numbers past 2^53, where Kestra's jq is exact. An operator is compiled to
# a call such as _plus(a; b), so the definitions at the end take its place. Each sees only those above it.

# From 2^52, so that an operand past 2^53 shows in the other operand or in their sum.
def _is_large: type == "number" and fabs >= 4503599627370496;
def _is_whole: type == "number" and (tojson | test("^-?[0-9]+$"));

# The digits, lowest first, each with the number's sign.
def _digits: (if . < 0 then -1 else 1 end) as $sign | tojson | ltrimstr("-") | explode | reverse | map((. - 48) * $sign);

# The number that such a list stands for, whose items may have any size and sign.
def _number:
  (reduce .[] as $item ({carry: 0, text: ""};
    (.carry + $item) as $sum | ($sum / 10 | floor) as $carry | {$carry, text: "\($sum - 10 * $carry)\(.text)"}
  )) as {$carry, $text}
  | if $carry < 0 then -(map(-.) | _number) else "\($carry)\($text)" | tonumber end;

def _sum: transpose | map(add) | _number;
def _product:
  . as [$left, $right]
  | reduce ($left | keys[]) as $i ([]; reduce ($right | keys[]) as $j (.; .[$i + $j] += $left[$i] * $right[$j]))
  | _number;
def _remainder($divisor):
  if ($divisor * 10 | _is_large) then error("% cannot divide exactly by a number as large as \($divisor)") end
  | reduce (.[0] | reverse[]) as $digit (0; (. * 10 + $digit) % $divisor);

# What `exact` makes of both operands' digits, or the result in doubles that it is given if either has a fraction.
def _exactly($a; $b; exact): if ($a | _is_whole) and ($b | _is_whole) then [$a, $b | _digits] | exact end;

# A list on the left is bound to no variable, so that jq still appends to it in place.
def _add(a; b):
  b as $b | if ($b | type) != "number" then a + $b else
    a as $a | $a + $b | if _is_large or ($b | _is_large) then _exactly($a; $b; _sum) end
  end;
def _subtract(a; b):
  b as $b | a as $a | $a - $b | if _is_large or ($b | _is_large) then _exactly($a; $b; .[1] |= map(-.) | _sum) end;
def _times(a; b): b as $b | a as $a | $a * $b | if _is_large then _exactly($a; $b; _product) end;
def _modulo(a; b): b as $b | a as $a | $a % $b | if $a | _is_large then _exactly($a; $b; _remainder($b)) end;
def _floor: if _is_large | not then floor end;
def _ceil: if _is_large | not then ceil end;
def _round: if _is_large | not then round end;

def _plus(a; b): _add(a; b);
def _minus(a; b): _subtract(a; b);
def _multiply(a; b): _times(a; b);
def _mod(a; b): _modulo(a; b);
def add: reduce .[] as $item (null; . + $item);
def floor: _floor;
def ceil: _ceil;
def round: _round;
