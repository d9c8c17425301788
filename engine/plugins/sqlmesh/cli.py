"""SQLMesh's command line."""

from engine.plugins.scripts.task import STAND_IN_IMAGE, ToolTask


class SQLMeshCLI(ToolTask, tag="io.kestra.plugin.sqlmesh.cli.SQLMeshCLI"):
    """Run SQLMesh commands. The default image is `ghcr.io/kestra-io/sqlmesh`."""

    default_image = "ghcr.io/kestra-io/sqlmesh"
    tested_with = STAND_IN_IMAGE
