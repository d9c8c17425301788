"""Committing the workspace's flows and files to git."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import field, structs

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import Lacking, Model
from engine.plugins.git.mirror import Mirror, Pair
from engine.plugins.git.sync import MirrorTask, apply, pull_flows


class Pushed(Model):
    commit_id: Annotated[str | None, "The commit, if one was pushed."] = None
    commit_url: Annotated[str | None, "Its page."] = field(default=None, name="commitURL")


class CommittingTask(MirrorTask):
    commit_message: Annotated[str | None, "The commit's message."] = None
    author_name: Annotated[str | None, "The author. By default `username`, or else git's own setting."] = None
    author_email: Annotated[str | None, "The author's address. By default, git's own setting."] = None

    async def push(
        self, mirror: Mirror, folder: Path, pairs: list[Pair], message: str, *, delete: bool, globs: list[str]
    ) -> tuple[Pushed, str]:
        """Give the commit, and the URI of the report."""
        context, git = mirror.context, mirror.repository.git
        withdrawn = await context.blocking(mirror.withdraw, folder, globs) if delete else []
        await context.blocking(mirror.give, pairs)
        await git("add", "--all")
        changes = re.findall(
            r"(\S+)\t(\S+)\t([^\0]+)\0", await git("diff", "--cached", "--numstat", "--no-renames", "-z")
        )
        rows = [_change(*change) for change in changes]
        for row in rows:
            context.log.info(f"{row['file']}: {row['additions']} {row['deletions']} ~{row['changes']}")
        pushed = Pushed()
        if self.dry_run or not rows:
            context.log.info("a dry run: nothing is pushed" if rows else "there are no changes to push")
        else:
            pushed = await self._commit(mirror, self.commit_message or message)
        if not self.dry_run:
            tracked = set((await git("ls-files", "-z")).split("\0"))
            await context.blocking(mirror.forget, withdrawn)
            await context.blocking(mirror.remember, [pair for pair in pairs if pair.git_path in tracked])
        return pushed, await context.blocking(mirror.store_report, rows)

    async def _commit(self, mirror: Mirror, message: str) -> Pushed:
        repository = mirror.repository
        git = repository.git
        name = self.author_name or self.username or (await git("config", "--default=flowdeck", "user.name")).strip()
        email = self.author_email or (await git("config", "--default=flowdeck@localhost", "user.email")).strip()
        people = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", name), ("EMAIL", email))
        }
        await git("commit", "--quiet", "--no-verify", "--no-gpg-sign", f"--message={message}", **people)
        await git("push", "--quiet", "origin", f"HEAD:refs/heads/{self.branch}")
        commit = (await git("rev-parse", "HEAD")).strip()
        site = re.sub(r"^(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])", r"https://\1/", repository.url).removesuffix(
            ".git"
        )
        page = f"{site}/{'commits' if 'bitbucket.org' in site else 'commit'}/{commit}"
        mirror.context.log.info(f"pushed to {self.branch}: {page}")
        return Pushed(commit_id=commit, commit_url=page)


class PushTask(CommittingTask):
    delete: Annotated[bool, "Delete from git what was once in step with a file that has been deleted here."] = True


class PushFlows(PushTask, tag="io.kestra.plugin.git.PushFlows"):
    """Commit and push a namespace's flows. The branch is created if need be."""

    source_namespace: Annotated[str | None, "Whose flows. By default, the flow's own."] = None
    target_namespace: Annotated[str | None, "The namespace that they have in git, if it differs."] = None
    git_directory: Annotated[str, "The repository's folder of flows."] = "_flows"
    flows: Annotated[str | list[str], "Globs of the ids to push. By default, all."] = []
    include_child_namespaces: Annotated[bool, "Push child namespaces too, as subfolders."] = False

    class Output(Pushed):
        flows: Annotated[str, "An Ion file with the lines changed in each file."]

    async def run(self, context: RunContext) -> Output:
        namespace, globs = self.source_namespace or context.flow.namespace, _globs(self.flows)
        async with self.mirror(context, may_be_new=True) as mirror:
            folder, target = mirror.directory(self.git_directory), self.target_namespace or namespace
            arguments = folder, namespace, target, globs, self.include_child_namespaces
            pairs = await context.blocking(mirror.outgoing_flows, *arguments)
            message = f"Add flows from {namespace} namespace"
            pushed, report = await self.push(mirror, folder, pairs, message, delete=self.delete, globs=globs)
        return self.Output(**structs.asdict(pushed), flows=report)


class PushNamespaceFiles(PushTask, tag="io.kestra.plugin.git.PushNamespaceFiles"):
    """Commit and push a namespace's files, except those that `.gitignore` names. The branch is created if need be."""

    namespace: Annotated[str | None, "Whose files. By default, the flow's own."] = None
    git_directory: Annotated[str, "The repository's folder of files."] = "_files"
    files: Annotated[str | list[str], "Globs of the files to push. By default, all."] = []
    error_on_missing: Annotated[bool, "Fail if no file matches."] = False

    class Output(Pushed):
        files: Annotated[str, "An Ion file with the lines changed in each file."]

    async def run(self, context: RunContext) -> Output:
        namespace, globs = self.namespace or context.flow.namespace, _globs(self.files)
        async with self.mirror(context, may_be_new=True) as mirror:
            folder = mirror.directory(self.git_directory)
            pairs = await mirror.outgoing_files(folder, namespace, globs)
            if self.error_on_missing and not pairs:
                raise TaskError(f"no file of {namespace} matches {', '.join(globs) or '**'}")
            message = f"Add files from {namespace} namespace"
            pushed, report = await self.push(mirror, folder, pairs, message, delete=self.delete, globs=globs)
        return self.Output(**structs.asdict(pushed), files=report)


class NamespaceSync(CommittingTask, tag="io.kestra.plugin.git.NamespaceSync"):
    """Bring `NAMESPACE/flows` and `NAMESPACE/files` in git into step with the workspace, or the other way round."""

    namespace: Annotated[str, "The namespace."]
    git_directory: Annotated[str | None, "The repository's folder that holds the namespaces."] = None
    source_of_truth: Annotated[Literal["KESTRA", "GIT"], "Which side is copied. KESTRA is the workspace."] = "KESTRA"
    when_missing_in_source: Annotated[
        Literal["DELETE", "KEEP"], "What becomes of a synced file that has gone from that side.", Lacking(("FAIL",))
    ] = "DELETE"
    protected_namespaces: Annotated[list[str], "Namespaces from which nothing is deleted."] = field(
        default_factory=lambda: ["system"]
    )
    on_invalid_syntax: Annotated[Literal["FAIL", "WARN", "SKIP"], "What a flow with errors in git leads to."] = "FAIL"

    class Output(Pushed):
        diff: Annotated[str, "An Ion file with what changed."]

    async def run(self, context: RunContext) -> Output:
        namespace, pushes = self.namespace, self.source_of_truth == "KESTRA"
        is_protected = any(f"{namespace}.".startswith(f"{name}.") for name in self.protected_namespaces)
        delete = self.when_missing_in_source == "DELETE" and not is_protected
        async with self.mirror(context, may_be_new=pushes) as mirror:
            folder = mirror.directory(f"{self.git_directory or ''}/{namespace}")
            flows, files = folder / "flows", folder / "files"
            if pushes:
                pairs = await context.blocking(mirror.outgoing_flows, flows, namespace, namespace, [], False)
                pairs += await mirror.outgoing_files(files, namespace, [])
                pushed, report = await self.push(mirror, folder, pairs, f"Sync {namespace}", delete=delete, globs=[])
                return self.Output(**structs.asdict(pushed), diff=report)
            skips = self.on_invalid_syntax != "FAIL"
            pairs = await pull_flows(mirror, flows, namespace, children=False, skip_invalid=skips)
            pairs += mirror.incoming_files(files, await mirror.names_in(files), namespace)
            return self.Output(diff=await apply(mirror, folder, pairs, delete=delete))


def _globs(given: str | list[str]) -> list[str]:
    if isinstance(given, list):
        return given
    return [str(glob) for glob in parse_json(given)] if given.startswith('["') else [given]


def _change(added: str, deleted: str, name: str) -> dict[str, str]:
    """Git counts a changed line as one added and one deleted, and gives a dash for a binary file."""
    more, fewer = (int(count) if count.isdigit() else 0 for count in (added, deleted))
    changed = min(more, fewer)
    return {
        "file": name,
        "additions": f"+{more - changed}",
        "deletions": f"-{fewer - changed}",
        "changes": str(changed),
    }
