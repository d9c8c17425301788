"""What checking and helping cost, in CPU time: python -m benchmarks.analysis [FOLDER OF FLOWS]"""

import json
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from engine.analysis import diagnose
from engine.analysis.assist.completion import complete
from engine.analysis.assist.hover import hover
from engine.analysis.reading import reading_of
from engine.analysis.topology import topology
from engine.model.document import Document
from engine.model.problems import Source
from engine.workspace import Workspace

ROUNDS = 7
BLUEPRINTS = Path(__file__).parents[2] / "shared/cases/blueprints"
HEAD = """\
id: large
namespace: bench
inputs: [{id: day, type: DATE}]
tasks:
  - id: t0
    type: io.kestra.plugin.core.debug.Return
"""
PLAIN = '  - id: t{0}\n    type: io.kestra.plugin.core.debug.Return\n    format: "{{{{ outputs.t{1}.value }}}}"\n'
FILTERED = PLAIN.replace("value }", "value | upper ~ (inputs.day | date('yyyy')) }")
IMPORT = """
import time, engine.model.document
started = time.process_time()
import engine.analysis
print(time.process_time() - started)
"""


def flow_of(tasks: int, task: str) -> str:
    return HEAD + "".join(task.format(number + 1, number) for number in range(tasks))


def best(work: Callable[[], object]) -> float:
    """Seconds for the quickest call. No template is remembered from the call before."""
    times = []
    for _ in range(ROUNDS):
        reading_of.cache_clear()
        started = process_time()
        work()
        times.append(process_time() - started)
    return min(times)


def validate(folder: Path, workspace: Path) -> tuple[float, float]:
    """The CPU and wall seconds of the whole command."""
    command = [sys.executable, "-m", "app", "validate", "--json", "--workspace", str(workspace), str(folder)]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    report = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    wall, after = perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    json.loads(report)  # an error in a flow exits as a crash does, and a crash would be quick
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def measure(workspace: Workspace) -> dict[str, float]:
    def checked(text: str) -> float:
        return best(lambda: diagnose(workspace.load(Source(text)), workspace))

    def completed(typed: str) -> float:
        return best(lambda: complete(Source(text + typed), len(text + typed), workspace))

    text, chain = flow_of(98, FILTERED), Document(Source(flow_of(1000, PLAIN)))
    document = Document(Source(text))
    return {
        "import, after the model": min(
            float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(ROUNDS)
        ),
        "diagnose before a run, 1,000 tasks of one path": best(lambda: diagnose(chain)),
        "load and diagnose, 300 lines": checked(text),
        "the same, with a mistake in every task": checked(text.replace("outputs.t", "outputs.u")),
        "the same, with a YAML fault on the last line": checked(text + '    runIf: "{{'),
        "load and diagnose, 5,000 lines": checked(flow_of(1665, FILTERED)),
        "topology, 300 lines": best(lambda: topology(document)),
        "hover, 300 lines": best(lambda: hover(document, len(text) - 50, workspace)),
        "complete in an open expression, 300 lines": completed('    runIf: "{{ outputs.'),
        "complete a type, 300 lines": completed("  - id: new\n    type: pg query"),
    }


class Editor:
    """The least of a client, over the pipes of a real `flowdeck lsp`."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self._out, self._in = server.stdin, server.stdout

    def send(self, method: str, params: object, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more).encode()
        self._out.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._out.flush()

    def wait_for(self, wanted: bytes, method: str, params: object, **more: int) -> float:
        """Wall seconds from sending a message to the whole of the next one, which must hold `wanted`."""
        started = perf_counter()
        self.send(method, params, **more)
        headers = dict(line.split(b": ") for line in iter(self._in.readline, b"\r\n"))
        answer = self._in.read(int(headers[b"Content-Length"]))
        assert wanted in answer, answer
        return perf_counter() - started


def language_server(folder: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "app", "lsp", "--workspace", str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        editor, openings, completions = Editor(server), [], []
        start = editor.wait_for(b"hoverProvider", "initialize", {"capabilities": {}}, id=0)
        for number in range(1, ROUNDS + 1):
            # Each has other templates, so that none is remembered.
            text = flow_of(98, FILTERED.replace("upper", f"abbreviate({number + 9})")) + '    runIf: "{{ outputs.x }}"'
            file = {"uri": (folder / f"{number}.yaml").as_uri()}
            opened = file | {"languageId": "yaml", "version": 1, "text": text}
            openings.append(editor.wait_for(b"unknown-task", "textDocument/didOpen", {"textDocument": opened}))
            place = {"textDocument": file, "position": {"line": text.count("\n"), "character": 23}}
            completions.append(editor.wait_for(b'"t97"', "textDocument/completion", place, id=number))
        editor.wait_for(b"result", "shutdown", None, id=ROUNDS + 1)
        editor.send("exit", None)
    return {
        "flowdeck lsp starts, wall time": start,
        "its first diagnostics, 300 lines, wall time": openings[0],
        "its later ones, wall time": min(openings),
        "its completion in an expression, wall time": min(completions),
    }


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else BLUEPRINTS
    with TemporaryDirectory() as empty:
        rows = measure(Workspace(Path(empty))) | language_server(Path(empty))
        if folder.is_dir():
            cpu, wall = min(validate(folder, Path(empty)) for _ in range(3))
            count = len(list(folder.glob("*.y*ml")))
            rows |= {f"flowdeck validate, {count} flows": cpu, "the same, wall time": wall}
    for name, seconds in rows.items():
        print(f"{name:<50}{seconds * 1e3:>10,.1f} ms")


if __name__ == "__main__":
    main()
