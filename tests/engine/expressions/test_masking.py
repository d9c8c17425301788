"""Secrets, and what is made of them, are masked."""

import json
from base64 import b64encode, encodebytes
from urllib.parse import quote, quote_plus

import pytest

from engine.expressions import ExpressionError, render
from engine.masking import MASK, Masker

TOKEN = "it's/a Tøken+42\"x"
ACCOUNT = '{\n  "user": "loader",\n  "password": "hunter2-x",\n  "port": 5433\n}\n'


@pytest.mark.parametrize(
    "form", [TOKEN, quote(TOKEN), quote_plus(TOKEN), json.dumps(TOKEN)[1:-1], b64encode(TOKEN.encode()).decode()]
)
def test_each_form_of_a_secret_is_masked(form):
    masker = Masker([TOKEN])

    assert masker.holds(f"<{form}>")
    assert masker.mask(f"<{form}> and {form}") == f"<{MASK}> and {MASK}"
    assert masker.mask_bytes(f"<{form}>".encode()) == f"<{MASK}>".encode()
    assert masker.longest >= len(form.encode())


@pytest.mark.parametrize("before", ["", "a", "ab", "user:"])
def test_a_secret_is_masked_anywhere_inside_base64(before):
    masked = Masker([TOKEN]).mask(b64encode(f"{before}{TOKEN}!!".encode()).decode())

    # What is left spells the text around the secret, and one character at each edge that it shares with it.
    assert len(masked.replace(MASK, "").rstrip("=")) <= len(f"{before}!!") * 4 // 3 + 2


def test_base64_is_masked_in_the_lines_that_a_shell_prints():
    lines = encodebytes(f"{TOKEN * 9}\n".encode()).decode()

    assert max(map(len, Masker([TOKEN * 9]).mask(lines).replace(MASK, "").split())) <= 4


def test_the_credential_inside_an_address_or_a_json_secret_is_masked_and_its_other_parts_are_not():
    account = json.dumps({"project": "shop", "private_key": "line one\nline two", "auth": {"password": 'a"b-c'}})
    masker = Masker([account, "postgres://loader:p%40ss-word@db/shop"])

    assert masker.mask('shop loader line two a"b-c p@ss-word p%40ss-word') == "shop loader" + f" {MASK}" * 4


def test_lines_are_masked_but_not_those_that_say_nothing():
    assert Masker([ACCOUNT]).mask('{\n"password": "hunter2-x",\n}') == f"{{\n{MASK}\n}}"


def test_a_short_secret_is_masked_but_not_scraps_of_its_encodings():
    assert Masker(["7x"]).mask("7x N3 d4") == f"{MASK} N3 d4"
    assert not Masker(["", " \n"])


def test_overlapping_secrets_leave_nothing_showing():
    assert Masker(["abcdef", "defghi"]).mask("-abcdefghi-") == f"-{MASK}-"


def test_a_value_without_secrets_is_the_same_object():
    masker = Masker([TOKEN, "4711"])
    clean = {"a": [1, "b", None, True]}

    assert masker.mask_value(clean) is clean
    assert masker.mask_value({TOKEN: [f"x{TOKEN}", 4711, clean]}) == {MASK: [f"x{MASK}", MASK, clean]}
    assert Masker(masker.values).holds(TOKEN)


@pytest.mark.parametrize(
    "expression",
    [
        "secret('TOKEN')",
        "secret('TOKEN') | upper",
        "secret('TOKEN') | upper | urlencode | lower",
        "secret('TOKEN') | replace({\"'\": \"''\"})",
        "secret('TOKEN') | slice(2, 9)",
        "secret('TOKEN') | split('/') | last",
        "secret('TOKEN') | escapeChar('shell')",
        "secret('TOKEN') | toJson | toJson",
        "secret('TOKEN').toLowerCase()",
        "('user:' ~ secret('TOKEN')) | base64encode",
        "secret('ACCOUNT', subkey='password')",
        "fromJson(secret('ACCOUNT')).password",
        "fromJson(secret('ACCOUNT')).port",
        "secret('ACCOUNT') | jq('.password | ascii_upcase') | first",
        "secret('ENCODED') | base64decode",
        "secret('PIN') | upper",
    ],
)
def test_what_an_expression_makes_of_a_secret_is_masked(host, expression):
    host.secrets = {"TOKEN": TOKEN, "ACCOUNT": ACCOUNT, "ENCODED": "b3BlbiBzZXNhbWU=", "PIN": "qz"}

    assert host.masker.mask(render(f"{{{{ {expression} }}}}", {}, host)) == MASK


def test_a_short_piece_of_a_secret_is_masked_where_it_stands_alone(host):
    host.secrets = {"CARD": '{"region": "eu", "code": 737, "slot": 1}', "WORD": "xylophone"}
    template = "{% set card = fromJson(secret('CARD')) %}{{ card.region }} {{ card.code }} {{ card.slot }} queue 17370"

    said, letters = render(template, {}, host), render("{{ secret('WORD') | split('') | first }}", {}, host)

    for masker in (host.masker, Masker(host.masker.values)):
        assert masker.mask(said) == f"{MASK} {MASK} 1 queue 17370"
        assert masker.mask_bytes(letters.encode()) == MASK.encode()
        assert masker.mask_value(["eu", 737, "queue"]) == [MASK, MASK, "queue"] and not masker.holds("queue")
    assert Masker([*host.masker.values, "eu"]).mask("queue") == f"qu{MASK}e"


def test_a_response_that_holds_a_secret_stays_readable(host):
    host.masker.add(TOKEN)
    context = {"body": json.dumps({"token": TOKEN, "status": "shipped", "notes": "word " * 99, "id": 123456})}

    def shown(template):
        return host.masker.mask(render(template, context, host))

    assert shown("{{ fromJson(body).status }} {{ body | jq('.id, .token') }}") == f'shipped [123456,"{MASK}"]'
    assert "KEN+42" not in (raised := shown("{{ body | upper }}"))
    assert "SHIPPED" in raised


@pytest.mark.parametrize(
    "expression", ["t | number", "t | toJson | jq('.a')", "yaml('a: [' ~ t)", "t.x", "0 | date(t)", "t * 2", "kv(t)"]
)
def test_an_error_quotes_no_part_of_a_secret(host, expression):
    host.secrets = {"LONG": "canary" + "-0123456789" * 4}

    with pytest.raises(ExpressionError) as caught:
        render(f"{{% set t = secret('LONG') %}}{{{{ {expression} }}}}", {}, host)

    assert "canary" not in f"{caught.value} {caught.value!r}"
