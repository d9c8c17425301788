import json

from tests.support.flows import flow, returns, task
from tests.support.serving import schedule, webhook

WORK = returns("work")


def test_triggers_are_listed_without_keys_and_without_making_a_store(workspace):
    workspace.save_flow(
        flow(WORK, triggers=[schedule("0 9 * * 1-5"), webhook(), task("odd", "io.kestra.plugin.kvm.VmEventTrigger")])
    )
    workspace.write("broken.yaml", "id: broken\nnamespace: demo\ntriggers: [")
    result = workspace.cli("triggers")

    assert "at 09:00 on Monday to Friday (UTC)" in result.stdout and "T09:00:00Z" in result.stdout
    assert "broken.yaml:" in result.stderr and "demo/test/odd" in result.stderr and "flowdeck serve" in result.stderr
    assert "sesame" not in result.stdout and not workspace.has_store


def test_a_trigger_is_switched_off_and_on_unless_its_file_disables_it(workspace):
    workspace.save_flow(flow(WORK, triggers=[schedule("@daily"), schedule("@daily", "never", disabled=True)]))

    def disabled():
        return [each["disabled"] for each in json.loads(workspace.cli("triggers", "demo.test", "--json").stdout)]

    workspace.cli("triggers", "disable", "demo.test", "tick")
    assert disabled() == [True, True]
    workspace.cli("triggers", "enable", "demo.test", "tick")
    assert "disabled in its file" in workspace.cli("triggers", "enable", "demo.test", "never").stderr
    assert disabled() == [False, True]
