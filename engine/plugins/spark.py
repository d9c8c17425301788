"""Spark's command line."""

from engine.model.records import Level
from engine.plugins.scripts.task import STAND_IN_IMAGE, CommandsTask
from engine.runners.job import Job


class SparkCLI(CommandsTask, tag="io.kestra.plugin.spark.SparkCLI"):
    """Run commands such as `spark-submit`. The default image is `apache/spark:4.0.1-java21-r`."""

    default_image = "apache/spark:4.0.1-java21-r"
    tested_with = STAND_IN_IMAGE
    is_tool = True

    def compose(self, job: Job) -> None:
        super().compose(job)
        job.before.insert(0, 'export PATH="$PATH:/opt/spark/bin"')
        job.printed.stderr.level = Level.INFO  # Spark writes its whole log there
