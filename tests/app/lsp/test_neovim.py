"""The language server, as a real editor uses it."""

import json
import shutil
import subprocess

import pytest

from tests.support.analysis import flow
from tests.support.workspace import FLOWDECK

TEXT = flow("""
    tasks:
      - id: first
        type: $Return
      - id: second
        type: $Log
        message: "é😀 {{ outputs.frist.value }}"
""")
# It uses only what Neovim has had since 0.7.
SESSION = """
local client = vim.lsp.start_client({ cmd = vim.fn.json_decode(vim.env.SERVER), root_dir = vim.fn.getcwd() })
local buffer, seen = vim.api.nvim_get_current_buf(), {}
vim.lsp.buf_attach_client(buffer, client)

local function wait_for(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(buffer) == count end, 10), "no diagnostics came")
end
local function ask(method, line, column, more)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buffer) }, position = { line = line, character = column } }
  params = vim.tbl_extend("force", params, more or {})
  local answers = vim.lsp.buf_request_sync(buffer, "textDocument/" .. method, params, 60000)
  return answers[client].result or answers[client].error
end
local function line(number) return vim.api.nvim_buf_get_lines(buffer, number, number + 1, true)[1] end

wait_for(1)
local problem = vim.diagnostic.get(buffer)[1]
seen.problem = { problem.code, line(problem.lnum):sub(problem.col + 1, problem.end_col) }

local here = { line = 7, character = 0 }
local actions = ask("codeAction", 7, 0, { range = { start = here, ["end"] = here }, context = { diagnostics = {} } })
vim.lsp.util.apply_workspace_edit(actions[1].edit, "utf-16")
wait_for(0)

seen.hover = ask("hover", 7, 37).contents.value
seen.definition = ask("definition", 7, 31).range.start.line
seen.refusal = ask("rename", 7, 31, { newName = "second" }).message
vim.lsp.util.apply_workspace_edit(ask("rename", 7, 31, { newName = "one" }), "utf-16")
seen.renamed = { line(3), line(7) }
seen.symbols = vim.tbl_map(function(symbol) return symbol.name end, ask("documentSymbol", 0, 0))

vim.api.nvim_buf_set_lines(buffer, 8, 8, true, { "  - id: third", "    type: pg query" })
vim.lsp.util.apply_text_edits({ ask("completion", 9, 18).items[1].textEdit }, buffer, "utf-16")
seen.completed = { line(9), line(10) }

vim.lsp.stop_client(client)
vim.wait(10000, function() return vim.lsp.client_is_stopped(client) end, 10)
io.stdout:write(vim.fn.json_encode(seen))
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_neovim_gets_diagnostics_fixes_and_all_the_help(workspace, tmp_path, line_end):
    (workspace.root / "flow.yaml").write_bytes(TEXT.replace("\n", line_end).encode())
    (tmp_path / "session.lua").write_text(SESSION)
    homes = {f"XDG_{kind}_HOME": str(tmp_path / "nvim") for kind in ("DATA", "STATE", "CACHE")}
    command = ["nvim", "--headless", "--clean", "-n", "flow.yaml", "-c", f"luafile {tmp_path}/session.lua", "-c", "qa!"]
    environment = workspace.environment | homes | {"SERVER": json.dumps([*FLOWDECK, "lsp"])}

    done = subprocess.run(
        command,
        cwd=workspace.root,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )

    assert done.stdout, done.stderr
    seen = json.loads(done.stdout)
    assert "The rendered text." in seen.pop("hover")
    assert seen == {
        "problem": ["unknown-task", "frist"],
        "definition": 3,
        "refusal": 'another task is already called "second"',
        "renamed": ["  - id: one", '    message: "é😀 {{ outputs.one.value }}"'],
        "symbols": ["one", "second"],
        "completed": ["    type: io.kestra.plugin.jdbc.postgresql.Query", "    url: "],
    }
    assert not workspace.has_store
