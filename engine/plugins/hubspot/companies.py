"""Companies."""

from typing import Annotated, Any

from engine.plugins.hubspot.records import CreateTask, SearchTask


class Create(CreateTask, tag="io.kestra.plugin.hubspot.companies.Create"):
    """Create a company."""

    kind = "companies"

    name: Annotated[str, "Its name."]
    domain: Annotated[str, "Its domain."]
    company_description: Annotated[str | None, "What it does."] = None
    industry: Annotated[str | None, "Its industry."] = None
    company_type: Annotated[str | None, "Its type, such as PARTNER."] = None

    def record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "domain": self.domain,
            "description": self.company_description,
            "industry": self.industry,
            "type": self.company_type,
        }


class Search(SearchTask, tag="io.kestra.plugin.hubspot.companies.Search"):
    """Find companies."""

    kind = "companies"
