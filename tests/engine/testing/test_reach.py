import pytest

from engine.model.problems import Source
from engine.testing.reach import why_it_may_reach_out
from tests.support.flows import flow, task


def verdict(workspace, language, script, rendered=None, **properties):
    text = flow(task("a", f"io.kestra.plugin.scripts.{language}.Script", script=script, **properties))
    return why_it_may_reach_out(workspace.load(Source(text)).tasks_by_id["a"], [rendered or {}])


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("shell", "# sum it; don't round\nn=$(cat n.txt)\necho $(( n / 2 )) > half.txt 2>&1"),
        ("shell", 'for i in $(seq 3); do echo "row $i; more" >> a.csv; done\nif [ -s a.csv ]; then exit 0; fi'),
        ("shell", 'cat > a.txt <<EOF\ndeploy now\nEOF\necho \'::{"outputs": {"n": 1}}::\''),
        ("shell", 'echo "::{\\"outputs\\":{\\"n\\":$(( $(cat n.txt) * 2 ))}}::"'),
        ("python", "import csv, os\nfrom kestra import Kestra\nprint(os.environ['A'], open('a.csv').read(), 4 /2)"),
    ],
)
def test_a_script_that_only_computes_may_run_again(workspace, language, script):
    assert verdict(workspace, language, script) is None


@pytest.mark.parametrize(
    ("language", "script", "why"),
    [
        ("shell", "./deploy.sh", "runs ./deploy.sh"),
        ("shell", "echo go && A=1 rm -r $DIR", "runs rm"),
        ("shell", 'echo "sent $(mail -s hi ops)"', "runs mail"),
        ("shell", "echo \"it's $(terraform apply) isn't it\"", "runs terraform"),
        ("shell", "if true; then $TOOL; fi", "runs $TOOL"),
        ("shell", "cat <<EOF\n`reboot`\nEOF", "runs reboot"),
        ("shell", 'echo x >> "$TARGET"', "a variable holds"),
        ("shell", "echo x >> /var/spool/orders", "outside its folder"),
        ("shell", "cp a.csv /data1", "outside its folder"),
        ("shell", "echo x > ../orders", "outside its folder"),
        ("shell", "awk '{ system(\"make\") }' a.txt", "from awk"),
        ("python", "import smtplib", "imports smtplib"),
        ("python", "import os\nos.system('make')", "uses os"),
        ("python", "from os import remove", "imports from os"),
        ("python", "import pandas\npandas.read_csv('https://data.example/a.csv')", "a URL"),
        ("node", "console.log(1)", "only shell and Python"),
    ],
)
def test_any_other_is_mocked_with_the_reason(workspace, language, script, why):
    assert why in verdict(workspace, language, script)


def test_it_is_judged_as_it_was_rendered(workspace):
    assert verdict(workspace, "shell", "{{ inputs.a }}", {"{{ inputs.a }}": "make release"}) == "it runs make"
    assert verdict(workspace, "shell", "echo {{ inputs.a }}", {"echo {{ inputs.a }}": "echo 1"}) is None
    assert verdict(workspace, "shell", "echo", env={"DIR": "/srv/data"})
