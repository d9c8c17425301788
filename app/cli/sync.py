"""`flowdeck pull` and `push`: exchange flows and namespace files with a Kestra server. Neither deletes anything."""

import difflib
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec import Struct

from app.cli.asking import add_yes_option, confirm
from app.cli.common import open_workspace
from app.cli.kestra_api import FILE_BYTES, KestraApi, Rejected
from app.cli.output import harmless, paint, print_error, print_problems
from app.server.places import is_exchanged, path_for_new_flow
from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.model.document import Document
from engine.model.options import DOTTED_ID, NAMESPACE
from engine.model.problems import Source
from engine.paths import glob_matcher
from engine.workspace import Workspace
from engine.workspace.flows import identify, yaml_files
from widgets import units

_EXAMPLES = """
examples:
  flowdeck pull http://localhost:8080 --namespace company.team
  flowdeck push http://localhost:8080 flows/etl.yaml --files 'scripts/**'

The login comes from KESTRA_API_TOKEN, or from KESTRA_USER and KESTRA_PASSWORD.
"""
_DIFF_BYTES = 256 * 1024
_DIFF_ROLES = {"+": "success", "-": "error", "@": "hint"}


class Change(Struct):
    """`old` is None where the other side has nothing yet."""

    name: str
    old: bytes | None
    new: bytes
    apply: Callable[[], None]


def add_arguments(name: str, parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("url", nargs="?", metavar="URL", help="the server; by default, KESTRA_HOSTNAME")
    if name == "push":
        parser.add_argument(
            "paths", nargs="*", type=Path, metavar="PATH", help="files or folders; by default, all flows"
        )
        parser.add_argument(
            "--portable", choices=("1.3", "2.0"), help='the Kestra to validate for; by default, "compat"'
        )
        parser.add_argument("--force", action="store_true", help="push even what that Kestra is expected to refuse")
    parser.add_argument("--namespace", action="append", default=[], help="only this namespace and those under it")
    parser.add_argument("--tenant", default="main", help="by default, main")
    files = parser.add_mutually_exclusive_group()
    usual = "all" if name == "pull" else 'those of a namespace that has its own folder under "namespaces"'
    files.add_argument(
        "--files", action="append", default=[], metavar="GLOB", help=f"namespace files; by default, {usual}"
    )
    files.add_argument("--no-files", action="store_true", help="only flows")
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the differences, and change nothing")
    add_yes_option(parser)


def pull(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    with closing(_connect(arguments, workspace)) as api:
        namespaces = sorted(name for name in {*api.namespaces(), *arguments.namespace} if _is_wanted(arguments, name))
        for namespace in namespaces:
            NAMESPACE.test(namespace)  # it becomes the name of a folder
        changes = [*_flows_to_pull(workspace, api, namespaces), *_files_to_pull(arguments, workspace, api, namespaces)]
        return _carry_out(arguments, changes, "here")


def push(arguments: Namespace) -> int:
    workspace = open_workspace(arguments)
    if arguments.url and "://" not in arguments.url and Path(arguments.url).exists():
        arguments.url, arguments.paths = None, [Path(arguments.url), *arguments.paths]
    with closing(_connect(arguments, workspace)) as api:
        documents = _flows_named(arguments, workspace)
        if (
            not _are_portable(workspace, documents, arguments.portable or workspace.settings.compat)
            and not arguments.force
        ):
            print("nothing was pushed: Kestra would refuse these flows; mend them, or add --force", file=sys.stderr)
            return 1
        namespaces = sorted({document.flow.namespace for document in documents})
        # Files go first, so that a flow whose trigger fires at once finds them.
        changes = [*_files_to_push(arguments, workspace, api, namespaces), *_flows_to_push(api, documents)]
        return _carry_out(arguments, changes, f"on {api.name}")


def _connect(arguments: Namespace, workspace: Workspace) -> KestraApi:
    if not (url := arguments.url or workspace.environment.get("KESTRA_HOSTNAME")):
        raise FlowdeckError("name the Kestra server", hint="give its URL, or set KESTRA_HOSTNAME")
    return KestraApi(url, arguments.tenant, workspace.environment)


def _is_wanted(arguments: Namespace, namespace: str) -> bool:
    return not arguments.namespace or any(f"{namespace}.".startswith(f"{each}.") for each in arguments.namespace)


def _flow_bytes(text: str | None) -> bytes | None:
    """Line ends and the last blank line make no difference to a flow."""
    return None if text is None else (text.replace("\r\n", "\n").removesuffix("\n") + "\n").encode()


def _pass_over(name: str, reason: str) -> None:
    print(paint("warning:", "warning", sys.stderr), harmless(f"{name} is passed over: {reason}"), file=sys.stderr)


# Pulling


def _flows_to_pull(workspace: Workspace, api: KestraApi, namespaces: list[str]) -> Iterator[Change]:
    saved = {(file.namespace, file.id): file.path for file in workspace.flows.scan()}
    for namespace in namespaces:
        for flow_id in api.flow_ids(namespace):
            DOTTED_ID.test(flow_id)
            path = saved.get((namespace, flow_id)) or path_for_new_flow(workspace, namespace, flow_id)
            if new := _flow_bytes(api.flow_source(namespace, flow_id)):
                old = _flow_bytes(Source.read(path).text) if path.exists() else None
                yield Change(str(path.relative_to(workspace.root)), old, new, partial(_write, workspace, path, new))


def _files_to_pull(
    arguments: Namespace, workspace: Workspace, api: KestraApi, namespaces: list[str]
) -> Iterator[Change]:
    is_asked_for, pulled = glob_matcher(arguments.files or ["**"]), dict[Path, Change]()
    for namespace in [] if arguments.no_files else namespaces:
        for name, size in api.files(namespace):
            shown = f"{namespace}:/{name}"
            if not is_asked_for(name):
                continue
            if not is_exchanged(name) or size > FILE_BYTES:
                _pass_over(shown, "it is too large" if size > FILE_BYTES else "it is hidden, or would change settings")
            elif (new := api.file(namespace, name)) is not None:
                path = workspace.files.path(namespace, name)
                if _is_flow(path, new):
                    _pass_over(shown, "it holds a flow, which would be saved here twice or fire unasked")
                    continue
                change = Change(
                    shown, path.read_bytes() if path.is_file() else None, new, partial(_write, workspace, path, new)
                )
                if (first := pulled.setdefault(path, change)).new != new:
                    hint = 'give each namespace a folder under "namespaces" in flowdeck.toml, or use --namespace'
                    raise FlowdeckError(f"{first.name} and {shown} differ, and would both be {path}", hint=hint)
    return iter(pulled.values())


def _is_flow(path: Path, content: bytes) -> bool:
    """On the server such a file is only data, but in a workspace it would be a flow."""
    file = identify(path, content.decode("utf-8-sig", "replace")) if path.suffix in (".yaml", ".yml") else None
    return file is not None and not file.is_test


def _write(workspace: Workspace, path: Path, content: bytes) -> None:
    try:
        with tempfile.NamedTemporaryFile(dir=workspace.store.folder) as draft:
            draft.write(content)
            draft.flush()
            workspace.files.replace(path.resolve(), Path(draft.name))
    except OSError as error:
        raise Rejected(f"cannot write {path}: {error.strerror}") from None


# Pushing


def _flows_named(arguments: Namespace, workspace: Workspace) -> list[Document]:
    flows = [file.path for file in workspace.flows.scan()]
    paths = [] if arguments.paths else flows
    for given in arguments.paths:
        paths += (
            [path for path in yaml_files(given.resolve()) if path in flows] if given.is_dir() else [given.resolve()]
        )
    documents: dict[str, Document] = {}
    for document in map(workspace.flows.load, dict.fromkeys(paths)):
        if _is_wanted(arguments, document.flow.namespace) and (
            (first := documents.setdefault(document.flow.name, document)) is not document
        ):
            raise FlowdeckError(f'both {first.source.path} and {document.source.path} define "{document.flow.name}"')
    if not documents:
        raise FlowdeckError("there is no flow to push")
    return list(documents.values())


def _are_portable(workspace: Workspace, documents: list[Document], version: str) -> bool:
    """What flowdeck lacks is no concern of Kestra's."""
    flows, is_sound = workspace.flows.scan(), True
    for document in documents:
        found = diagnose(document, workspace, portable=version, flows=flows)
        problems = [problem for problem in found if problem.severity != "hint" and not problem.is_gap]
        print_problems(document.source, problems, sys.stderr)
        is_sound &= not any(problem.severity == "error" or problem.code == "not-portable" for problem in problems)
    return is_sound


def _flows_to_push(api: KestraApi, documents: list[Document]) -> Iterator[Change]:
    for document in documents:
        flow, text = document.flow, document.source.text
        old = _flow_bytes(api.flow_source(flow.namespace, flow.id))
        save = partial(api.save_flow, flow.namespace, flow.id, text, exists=old is not None)
        yield Change(flow.name, old, _flow_bytes(text) or b"", save)


def _files_to_push(
    arguments: Namespace, workspace: Workspace, api: KestraApi, namespaces: list[str]
) -> Iterator[Change]:
    """A namespace without a folder of its own has the whole workspace, of which only what is asked for may leave."""
    flows = {file.path.resolve() for tests in (False, True) for file in workspace.flows.scan(tests=tests)}
    for namespace in [] if arguments.no_files else namespaces:
        has_own_folder = workspace.files.folder(namespace) != workspace.root
        if not (arguments.files or has_own_folder):
            continue
        for name in filter(glob_matcher(arguments.files or ["**"]), workspace.files.names(namespace)):
            path, shown = workspace.files.path(namespace, name), f"{namespace}:/{name}"
            if path in flows or not is_exchanged(name):
                continue
            if path.stat().st_size > FILE_BYTES:
                _pass_over(shown, "it is too large")
            else:
                new = path.read_bytes()
                yield Change(shown, api.file(namespace, name), new, partial(api.save_file, namespace, name, new))


# Both


def _carry_out(arguments: Namespace, compared: list[Change], where: str) -> int:
    changes = [change for change in compared if change.old != change.new]
    for change in changes:
        _show(change)
    overwritten = sum(change.old is not None for change in changes)
    counts = f"{len(changes) - overwritten} new, {overwritten} changed, {len(compared) - len(changes)} the same"
    if arguments.dry_run or not changes:
        print(counts)
        return 0
    if overwritten and not confirm(arguments, f"Overwrite {units.count(overwritten, 'file')} {where}?"):
        print("nothing was changed")
        return 1
    failures = _apply(changes)
    for change, error in failures:
        print_error(FlowdeckError(f"{change.name}: {error}"))
    print(counts + (f"; {len(failures)} of them failed" if failures else ""))
    return int(bool(failures))


def _apply(changes: list[Change]) -> list[tuple[Change, Rejected]]:
    """Kestra refuses a flow whose subflow it lacks, so those refused are tried again while others get through."""
    failures = []
    for change in changes:
        try:
            change.apply()
        except Rejected as error:
            failures.append((change, error))
    return _apply([change for change, _ in failures]) if 0 < len(failures) < len(changes) else failures


def _show(change: Change) -> None:
    print(paint(harmless(f"{'new' if change.old is None else 'changed':8}{change.name}"), "bold"))
    if change.old is None:
        return
    if b"\0" in change.old + change.new or max(len(change.old), len(change.new)) > _DIFF_BYTES:
        print(f"  {units.size(len(change.old))} becomes {units.size(len(change.new))}")
        return
    old, new = (content.decode(errors="replace").splitlines() for content in (change.old, change.new))
    lines = [harmless(line) for line in difflib.unified_diff(old, new, lineterm="")][2:]
    for line in lines or ["  only the line ends or the encoding differ"]:
        print(paint(line, _DIFF_ROLES[line[0]]) if line[0] in _DIFF_ROLES else line)
