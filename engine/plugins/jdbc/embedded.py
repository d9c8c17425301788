"""What DuckDB and SQLite share: the database is a file, which can come from and go to internal storage."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.files import place_input_files
from engine.paths import inside
from engine.plugins.common.groups import Group
from engine.plugins.jdbc.login import Database, Login
from engine.plugins.jdbc.session import Session, Settings


class FileOutputs(Group):
    __slots__ = ()

    output_files: Annotated[dict[str, str] | None, "The URI of each of outputFiles."] = None
    database_uri: Annotated[str | None, "The database's file, with outputDbFile."] = None


class Embedded(Login):
    """Each database says what its URL names, and what to start from."""

    later_variables: ClassVar[tuple[str, ...] | None] = ("workingDir", "outputFiles", "temp", "dbFilePath")

    __slots__ = ()

    output_files: Annotated[list[str], "Files that the SQL writes at '{{ outputFiles.NAME }}', to keep."] = []
    output_db_file: Annotated[bool, "Keep the database's file, as the output databaseUri."] = False

    @property
    def keeps_files(self) -> bool:
        return bool(self.output_files or self.output_db_file)

    def session(self, context: RunContext, settings: Settings, database: Path | str) -> Session:
        raise NotImplementedError

    def located(self, context: RunContext) -> Path | str:
        """The file that the URL names, or a name with a meaning of its own, such as ":memory:"."""
        raise NotImplementedError

    @property
    def stored_database(self) -> str | None:
        """The URI of a database to work on a copy of."""
        raise NotImplementedError

    def reach(self, context: RunContext, settings: Settings) -> Database:
        folder = context.folder.resolve()
        database = self.located(context)
        if self.stored_database or (self.output_db_file and not isinstance(database, Path)):
            database = context.temporary(".db")
        if self.stored_database:
            place_input_files(context, folder, {Path(database).name: self.stored_database})
        paths = {name: inside(folder, name) for name in self.output_files}
        for path in paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)

        def file_outputs() -> dict[str, Any]:
            if missing := [name for name, path in paths.items() if not path.is_file()]:
                hint = f"write to it as '{{{{ outputFiles[\"{missing[0]}\"] }}}}'"
                raise TaskError(f'the SQL wrote no file for the output "{missing[0]}"', hint=hint)
            shared = context.scope.folder is not None
            outputs: dict[str, Any] = {"output_files": {n: context.store(p, keep=shared) for n, p in paths.items()}}
            if self.output_db_file:
                outputs["database_uri"] = context.store(Path(database), keep=True)
            return outputs

        named = {name: str(path) for name, path in paths.items()}
        variables = {"workingDir": str(folder), "outputFiles": named, "temp": named, "dbFilePath": str(database)}
        return Database(self.session(context, settings, database), variables, file_outputs)


def database_file(context: RunContext, name: str) -> Path:
    """A relative name is that of a file in the working folder, if there is one, and else in the workspace."""
    at_hand = context.folder / name
    return at_hand if at_hand.exists() else context.workspace.root / name
