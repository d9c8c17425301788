"""Contacts."""

from typing import Annotated, Any

from engine.plugins.hubspot.records import CreateTask, SearchTask


class Create(CreateTask, tag="io.kestra.plugin.hubspot.contacts.Create"):
    """Create a contact."""

    kind = "contacts"

    email: Annotated[str, "The email address."]
    first_name: Annotated[str | None, "The first name."] = None
    last_name: Annotated[str | None, "The last name."] = None
    phone: Annotated[str | None, "The phone number."] = None
    job_title: Annotated[str | None, "The job title."] = None
    lifecycle_stage: Annotated[str | None, "The stage, such as lead."] = None

    def record(self) -> dict[str, Any]:
        return {
            "email": self.email,
            "firstname": self.first_name,
            "lastname": self.last_name,
            "phone": self.phone,
            "jobtitle": self.job_title,
            "lifecyclestage": self.lifecycle_stage,
        }


class Search(SearchTask, tag="io.kestra.plugin.hubspot.contacts.Search"):
    """Find contacts."""

    kind = "contacts"
