"""Logging in to Google Cloud."""

import json
from typing import Annotated, Any, ClassVar

from msgspec import field

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.clients import Remote, root_cause

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_RETRY_SECONDS = 120


class GcpLogin(Remote):
    """Without a service account, Google's default credentials apply. With an emulator, none are sent."""

    __slots__ = ()
    emulator_variable: ClassVar[str] = ""

    project_id: Annotated[str | None, "The project. By default, that of the credentials."] = None
    service_account: Annotated[str | None, "The JSON key of a service account.", CREDENTIAL] = None
    impersonated_service_account: Annotated[str | None, "The address of a service account to act as."] = None
    scopes: Annotated[list[str], "The OAuth scopes to ask for."] = field(default_factory=_SCOPES.copy)

    extra: ClassVar[tuple[str, str] | None] = ("gcp", "google.cloud.bigquery")

    def emulator(self, context: RunContext) -> str | None:
        address = context.workspace.environment.get(self.emulator_variable)
        return (address if "://" in address else f"http://{address}").rstrip("/") if address else None

    def login(self, context: RunContext) -> tuple[Any, str | None]:
        """The credentials and the project."""
        import google.auth
        from google.auth import impersonated_credentials
        from google.auth.credentials import AnonymousCredentials

        # The engine may be another process than the one whose variables this run was given.
        variables = context.workspace.environment
        chosen = (self.project_id or variables.get("GOOGLE_CLOUD_PROJECT") or "").strip()
        auth: Any = google.auth
        if self.emulator(context):
            return untyped(AnonymousCredentials)(), chosen or "emulator"
        if self.service_account is not None:
            credentials = self._from_key(self.service_account)
            project = credentials.project_id
        elif path := variables.get("GOOGLE_APPLICATION_CREDENTIALS"):
            credentials, project = auth.load_credentials_from_file(path, self.scopes)
        else:
            credentials, project = auth.default(self.scopes)
        if self.impersonated_service_account:
            acting = untyped(impersonated_credentials.Credentials)
            credentials = acting(credentials, self.impersonated_service_account, self.scopes)
        return credentials, chosen or project

    def client_settings(self, context: RunContext) -> dict[str, Any]:
        credentials, project = self.login(context)
        return {
            "credentials": credentials,
            "project": project,
            "client_options": {"api_endpoint": self.emulator(context)},
        }

    def _from_key(self, text: str) -> Any:
        from google.oauth2.service_account import Credentials

        try:
            # A key that has passed through YAML often has real line feeds where its JSON had \n.
            key = json.loads(text.removeprefix("\ufeff"), strict=False)
            return untyped(Credentials).from_service_account_info(key, scopes=self.scopes)
        except (ValueError, AttributeError, TypeError):
            raise TaskError(
                '"serviceAccount" is not the JSON key of a service account',
                hint="give the whole content of the key's file, not its path or its base64",
            ) from None

    def cause_of(self, error: Exception) -> str:
        from google.api_core.exceptions import GoogleAPICallError, RetryError
        from google.auth import exceptions

        if isinstance(error, RetryError) and error.cause:
            return self.cause_of(error.cause)
        if isinstance(error, GoogleAPICallError):
            details = [each["message"] for each in error.errors if isinstance(each, dict) and each.get("message")]
            return f"{'; '.join(details) or error.message} ({error.code})"
        if isinstance(error, exceptions.DefaultCredentialsError):
            return (
                f"{error.args[0].partition('. ')[0]}; set serviceAccount, or run: gcloud auth application-default login"
            )
        if isinstance(error, exceptions.RefreshError):
            return f"Google refused the credentials: {error.args[0]}"
        if isinstance(error, OSError | exceptions.TransportError):
            return root_cause(error)
        return super().cause_of(error)


def within_reason(retry: Any) -> Any:
    """A client's own retries, which would go on for ten minutes, and even when nothing listens at the address."""

    def is_passing(error: Exception) -> bool:
        cause = root_cause(error).lower()
        return bool(retry._predicate(error)) and not any(
            word in cause for word in ("refused", "not known", "resolution")
        )

    return retry.with_predicate(is_passing).with_timeout(_RETRY_SECONDS)


def untyped(value: Any) -> Any:
    """Google's libraries declare themselves typed, and leave most of their functions without annotations."""
    return value
