"""Running a flow of one task, written as keywords, and reading the files that it stored."""

import json

from engine.formats import ion
from engine.model.document import Document
from engine.model.problems import Source


class Outcome:
    """What the last task of an execution gave."""

    def __init__(self, workspace, result):
        self._workspace = workspace
        self.outputs, self.error = result.task_runs[-1].outputs, result.task_runs[-1].error
        self.warnings = result.log(level="WARN")

    def path(self, uri=None):
        assert self.error is None
        return self._workspace.path_of(uri or self.outputs["uri"])

    def text(self, uri=None):
        return self.path(uri).read_text()

    def rows(self, uri=None):
        return list(ion.read_rows(self.path(uri)))

    def stored_files(self):
        """Those of every execution in the workspace."""
        root = self._workspace.store.storage.root.resolve()
        return [path for path in root.glob("**/executions/**/*") if path.is_file()]


def flow_of(*tasks, triggers=()):
    """`from_` stands for `from`, and a type may leave out `io.kestra.plugin.`."""

    def written(task):
        kind = task["type"] if task["type"].startswith("io.") else f"io.kestra.plugin.{task['type']}"
        return {"id": "task"} | {key.rstrip("_"): value for key, value in task.items()} | {"type": kind}

    lists = {"tasks": tasks, "triggers": triggers}
    return "id: test\nnamespace: demo\n" + "\n".join(
        f"{key}: {json.dumps([*map(written, items)])}" for key, items in lists.items()
    )


async def outcome_of_last(workspace, *tasks):
    return Outcome(workspace, await workspace.run(flow_of(*tasks)))


async def outcome_of(workspace, kind, /, **properties):
    return await outcome_of_last(workspace, {"type": kind, **properties})


def problems_of(kind, /, **properties):
    return [problem.code for problem in Document(Source(flow_of({"type": kind, **properties}))).problems]


def put_rows(workspace, rows):
    return workspace.put("".join(ion.dumps(row) + "\n" for row in rows), "rows.ion")


def login(database):
    return {"url": database.url, "username": database.username, "password": database.password}
