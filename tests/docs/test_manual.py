"""The manual's commands, flows and links work."""

import re
import shlex
from pathlib import Path

import pytest

from app.cli import COMMANDS
from docs import generate
from engine.model.problems import Source
from engine.testing.suite import read_suite
from engine.workspace.flows import identify

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_tutorial_goes_as_it_says(workspace):
    page = ROOT / "docs/tutorial.md"
    workspace.write("greeting.yaml", blocks(page, "yaml")[0])

    for step in "".join(blocks(page, "console")).split("$ flowdeck ")[1:]:
        command, *expected = step.splitlines()
        done = workspace.cli(*shlex.split(command))
        assert all(line in done.stdout for line in expected), (command, done.stdout, done.stderr)

    workspace.write("manual.test.yaml", blocks(ROOT / "docs/testing.md", "yaml")[0])
    assert workspace.cli("test", "manual.test.yaml").returncode == 0


@each_page
def test_its_flows_tests_and_settings_are_valid(workspace, page):
    for text in blocks(page, "yaml"):
        if file := identify(page, text):
            problems = read_suite(Source(text))[1] if file.is_test else workspace.load(Source(text)).problems
            assert [problem for problem in problems if problem.severity != "hint"] == []
    for text in blocks(page, "toml"):
        if "[keys]" not in text:
            workspace.write("flowdeck.toml", text)
            workspace.reload_settings()
            assert workspace.settings != type(workspace.settings)()


@each_page
def test_it_names_only_commands_and_options_that_exist(page):
    reference = dict(section.split("\n", 1) for section in generate.commands().split("\n## ")[1:])
    for command, rest in re.findall(r"(?:^|[`$] ?)flowdeck ([a-z]+)([^`|\n]*)", page.read_text(), re.MULTILINE):
        if command in COMMANDS and command not in ("kv", "secret"):
            assert all(option in reference[command] for option in re.findall(r" (--[a-z-]+)", rest)), (command, rest)


@each_page
def test_its_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    links = [page.parent / target for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    paths = [ROOT / path for path in re.findall(r"`((?:engine|app|tests|benchmarks)/[\w/]+(?:\.py)?)`", text)]

    assert [path for path in links + paths if not path.exists() and "acme" not in str(path)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()

    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_of_settings_is_current():
    assert (ROOT / "docs/reference/settings.md").read_text() == generate.settings()


def test_the_reference_has_every_command():
    assert re.findall(r"^## (\w+)", (ROOT / "docs/reference/commands.md").read_text(), re.MULTILINE) == list(COMMANDS)
