"""The Docker task runner."""

from engine.plugins.core.runner import TaskRunner
from engine.runners.options import DockerOptions


class Docker(DockerOptions, TaskRunner, tag="io.kestra.plugin.scripts.runner.docker.Docker"):
    """Run the script in a container."""

    tested_with = "a real Docker daemon; pulls and logins with a local stand-in for a registry"
