"""Tickets."""

from typing import Annotated, Any, Literal

from engine.plugins.hubspot.records import CreateTask


class Create(CreateTask, tag="io.kestra.plugin.hubspot.tickets.Create"):
    """Open a ticket."""

    kind = "tickets"

    subject: Annotated[str | None, "Its title."] = None
    content: Annotated[str | None, "Its text."] = None
    pipeline: Annotated[int | None, "The id of its pipeline."] = None
    stage: Annotated[int, "The id of its stage in the pipeline."] = 1
    priority: Annotated[Literal["LOW", "MEDIUM", "HIGH"] | None, "Its priority."] = None

    def record(self) -> dict[str, Any]:
        return {
            "subject": self.subject,
            "content": self.content,
            "hs_pipeline": self.pipeline,
            "hs_pipeline_stage": self.stage,
            "hs_ticket_priority": self.priority,
        }
