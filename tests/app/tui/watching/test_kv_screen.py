import time

from textual import events

from tests.app.tui.watching.support import HOSTILE, watching
from tests.support.pilot import loses, press, screen_text, sees, until, write

FLOW = """
    id: weather
    namespace: demo.etl
    tasks:
      - {id: say, type: io.kestra.plugin.core.log.Log, message: "{{ kv('BASE_URL') }} {{ kv('REGION') }}"}
      - {id: call, type: io.kestra.plugin.core.log.Log, message: "{{ secret('api_token') }}"}
"""


async def test_a_missing_key_is_set_with_its_type_checked_then_deleted_and_brought_back(workspace):
    workspace.save_flow(FLOW)
    kv = workspace.store.kv
    kv.set("demo", "BASE_URL", HOSTILE + "x" * 1_000_000, "STRING")

    async with watching(workspace, "kv") as app:
        await sees(app, "MISSING", "[/][red]x", "2 keys ─ 1 missing")
        assert screen_text(app).replace("\n", "").isprintable()
        await press(app, "g", "e")
        await sees(app, "demo.etl: REGION")
        await write(app, "7x\tn\t2h\n")
        await sees(app, "E expected a number")
        await press(app, "shift+tab", "shift+tab", "backspace", "ctrl+s")
        await loses(app, "MISSING")
        entry = kv.get("demo.etl", "REGION")
        assert (entry.value, entry.type, round((entry.expires - time.time()) / 3600)) == (7, "NUMBER", 2)

        await press(app, "d")
        await sees(app, "MISSING")
        await press(app, "u")
        await loses(app, "MISSING")
        assert kv.get("demo.etl", "REGION") == entry

        await press(app, "enter", "G", "k", "k", "k", "enter")
        await until(app, lambda: app.current_mode == "flows" and app.flows.task_id == "say")


async def test_changing_only_a_description_keeps_the_value_exactly(workspace):
    workspace.store.kv.set("demo", "NOTE", "a\r\nb\t ", "STRING")

    async with watching(workspace, "kv", ("demo", "NOTE"), size=(80, 24)) as app:
        await press(app, "e")
        await sees(app, "demo: NOTE", "Description")
        await write(app, "\t\t\tnotes\n")
        await sees(app, "Set NOTE")

    entry = workspace.store.kv.get("demo", "NOTE")
    assert (entry.value, entry.description) == ("a\r\nb\t ", "notes")


async def test_secrets_are_pasted_imported_and_deleted_but_never_shown(workspace):
    workspace.save_flow(FLOW)
    workspace.write(".env_encoded", "SECRET_API_TOKEN=c2Vjb25kLXZhbHVl\nSECRET_OTHER=b3RoZXI=\n")
    workspace.write("key.json", '{\n  "key": "from-a-file"\n}\n')
    secrets = workspace.store.secrets

    async with watching(workspace, "kv") as app:
        await press(app, "]")
        await sees(app, "API_TOKEN", "MISSING")
        await press(app, "e")
        await sees(app, "Set the secret API_TOKEN")
        app.keyboard.accept(events.Paste("first-line\rsecond-line"))
        await write(app, "!")
        await sees(app, "•" * 23)
        await press(app, "enter")
        await loses(app, "MISSING")
        assert secrets.reveal("API_TOKEN") == "first-line\nsecond-line!"

        await press(app, "I")
        await sees(app, "2 values: API_TOKEN, OTHER", "Replaces 1")
        await press(app, "enter")
        await sees(app, "Replace 1 secret?")
        await press(app, "y")
        await sees(app, "2 secrets")
        assert secrets.reveal("API_TOKEN") == "second-value"

        await press(app, "G", "f")
        await sees(app, "Set the secret OTHER")
        await write(app, "key.json\n")
        await until(app, lambda: secrets.reveal("OTHER") == '{\n  "key": "from-a-file"\n}\n')

        await loses(app, "or a file")
        await press(app, "g", "d")
        await sees(app, "It is used by 1 flow.")
        assert "second-value" not in screen_text(app)
        await press(app, "y")
        await sees(app, "MISSING")


async def test_enter_after_a_secrets_name_goes_on_to_the_field_that_hides_what_is_typed(workspace):
    async with watching(workspace, "kv") as app:
        await press(app, "]", "a")
        await sees(app, "New secret")
        await write(app, "token\nhunter2")
        await sees(app, "•" * 7)
        await press(app, "enter")
        await sees(app, "1 secret")

    assert workspace.store.secrets.reveal("TOKEN") == "hunter2"
