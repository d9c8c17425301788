"""The tool as strangers get it: installed on its own, far from the checkout. This needs the package index."""

import os
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.data import flow_of
from tests.support.terminal import Terminal, needs_tmux

ROOT = Path(__file__).parents[2]


def uv(*arguments, **environment):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], env=os.environ | environment, check=True)


@needs_tmux
@pytest.mark.timeout(600)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_tool_opens_with_its_examples_and_runs_one(tmp_path, origin):
    if origin == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    uv("tool", "install", package, UV_TOOL_DIR=str(tmp_path / "tools"), UV_TOOL_BIN_DIR=str(tmp_path / "bin"))
    # A user's own packages of the same names must not be taken for flowdeck's.
    for name in ("app", "engine"):
        (tmp_path / "project" / name).mkdir(parents=True)
        (tmp_path / "project" / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    home = {"XDG_CONFIG_HOME": str(tmp_path / "config"), "FLOWDECK_WORKSPACE": str(tmp_path / "project")}

    with Terminal(tmp_path / "bin/flowdeck", cwd=tmp_path / "project", env=home) as terminal:
        terminal.sees("Try an example")
        terminal.press("Enter")
        terminal.sees("id: hello")
        terminal.press("C-r")

        assert "Hello, World!" in terminal.sees("SUCCESS")

    (tmp_path / "project/avro.yaml").write_text(flow_of({"type": "serdes.avro.AvroToIon", "from": "nsfile:///rows"}))
    refusal = subprocess.run(
        [tmp_path / "bin/flowdeck", "run", "avro.yaml"], cwd=tmp_path / "project", capture_output=True, text=True
    )
    source = package if origin == "git" else package.as_uri()
    assert f"uv tool install --force 'flowdeck[avro] @ {source}'" in refusal.stderr
