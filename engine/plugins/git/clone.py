"""Cloning into the working folder."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import NOT_NEGATIVE, Model
from engine.paths import inside
from engine.plugins.git.repository import GitTask, Repository


class Clone(GitTask, tag="io.kestra.plugin.git.Clone"):
    """Clone a repository. Put it in a WorkingDirectory, so that the next tasks find the files."""

    directory: Annotated[str, "Where in the working folder."] = "."
    branch: Annotated[str | None, "The branch. By default, the repository's own default."] = None
    commit: Annotated[str | None, "A commit to check out instead."] = None
    tag: Annotated[str | None, "A tag to check out instead."] = None
    depth: Annotated[int, "How many commits of a branch to fetch; 0 for all.", NOT_NEGATIVE] = 1
    clone_all_branches: Annotated[bool, "Fetch the other branches too."] = True
    no_tags: Annotated[bool, "Fetch no tags."] = False

    class Output(Model):
        directory: Annotated[str, "The checkout's path."]

    def __post_init__(self) -> None:
        if self.tag and self.no_tags:
            raise ValueError('"tag" cannot be used with "noTags: true"')

    async def run(self, context: RunContext) -> Output:
        with self.repository(context, inside(context.folder, self.directory)) as repository:
            context.log.info(f"cloning {repository.url}")
            await self._check_out(repository)
            await repository.update_submodules()
        return self.Output(directory=str(repository.folder))

    async def _check_out(self, repository: Repository) -> None:
        refs = await repository.connect()
        branch = (self.branch or refs.get("HEAD") or "main").removeprefix("refs/heads/")
        tag = self.tag
        if not (tag or self.commit) and f"refs/heads/{branch}" not in refs:
            tag = branch.removeprefix("refs/tags/")  # `git clone --branch` takes a tag too
        if tag and f"refs/tags/{tag}" not in refs:
            raise repository.missing("tag" if self.tag else "branch", tag, refs)
        wanted = "*" if self.clone_all_branches else branch
        specs = [f"+refs/heads/{wanted}:refs/remotes/origin/{wanted}"]
        specs += [f"+refs/tags/{tag}:refs/tags/{tag}"] if tag else []
        options = [f"--depth={self.depth}"] if self.depth and not (self.commit or self.tag) else []
        options += ["--no-tags"] if self.no_tags else []
        await repository.git("fetch", "--quiet", *options, "origin", *specs)
        if self.commit or tag:
            name = f"{self.commit or f'refs/tags/{tag}'}^{{commit}}"
            commit = await repository.git("rev-parse", "--verify", "--end-of-options", name)
            await repository.git("checkout", "--quiet", "--detach", commit.strip())
        else:
            await repository.switch(branch)
