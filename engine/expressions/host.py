"""What expressions need from outside themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine.expressions.errors import ExpressionError

if TYPE_CHECKING:
    from datetime import datetime, timedelta
    from pathlib import Path

    from engine.masking import Masker


class Host:
    """Secrets, KV, files and the clock. This one has only the clock; an execution's host has them all."""

    compat: str = "1.3"
    masker: Masker | None = None
    may_wait: bool = True  # False refuses http() and subflow(), where nothing may run unasked

    def secret(self, key: str, namespace: str | None = None) -> str:
        """The secret's value. Raises FlowdeckError if there is none."""
        raise _needs_execution("reading a secret")

    def kv(self, key: str, namespace: str | None = None) -> Any:
        """The key's value, or KeyError. With no namespace: the flow's own, and then its parents."""
        raise _needs_execution("reading the KV store")

    def file(self, path: str, namespace: str | None = None) -> Path | None:
        """Where to read a storage URI, namespace file or allowed file:// path; None if it does not exist."""
        raise _needs_execution("reading a file")

    def file_uri(self, path: str, namespace: str | None = None) -> str:
        """The storage URI of a namespace file."""
        raise _needs_execution("finding a namespace file")

    def error_logs(self) -> list[dict[str, Any]]:
        """The execution's log entries of level ERROR."""
        raise _needs_execution("reading error logs")

    def subflow(
        self,
        namespace: str,
        flow_id: str,
        inputs: dict[str, Any],
        revision: int | None,
        labels: dict[str, str],
        timeout: timedelta | None,
    ) -> dict[str, Any]:
        """Run a flow to its end, and give its id, state, outputs and labels."""
        raise _needs_execution("running a subflow")

    def now(self) -> datetime:
        """The current time, with a zone."""
        from datetime import UTC, datetime

        return datetime.now(UTC)


def _needs_execution(action: str) -> ExpressionError:
    return ExpressionError(f"{action} needs an execution")
