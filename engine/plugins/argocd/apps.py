"""Applications, through Argo CD's REST API. Kestra downloads the command line for each task, and runs that."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.jobs import wait_for_end
from engine.plugins.common.payloads import as_text, given
from engine.plugins.common.web_api import Api, bearer, segment
from engine.plugins.core.http.options import HttpOptions, SslOptions

_LONGEST_SYNC = timedelta(days=1)


class Application(Model):
    sync_status: Annotated[str | None, "Synced, OutOfSync or Unknown."]
    health_status: Annotated[str | None, "Such as Healthy, Progressing or Degraded."]
    revision: Annotated[str | None, "The revision that it is compared with."]
    conditions: Annotated[list[dict[str, Any]] | None, "Its warnings and errors."]
    resources: Annotated[list[dict[str, Any]] | None, "Its resources, each with its status."]
    raw_output: Annotated[str, "The whole application, as JSON."]
    exit_code: Annotated[int, "Always 0."] = 0


def _described(application: Any) -> Application:
    status = application["status"]
    return Application(
        sync_status=status.get("sync", {}).get("status"),
        health_status=status.get("health", {}).get("status"),
        revision=status.get("sync", {}).get("revision"),
        conditions=status.get("conditions"),
        resources=status.get("resources"),
        raw_output=as_text(application),
    )


class ApplicationTask(Task):
    tested_with = REQUEST_CHECK
    unsupported: ClassVar[tuple[str, ...]] = ("serverCert",)
    obsolete: ClassVar[dict[str, str]] = dict.fromkeys(
        ("taskRunner", "containerImage", "env", "argoCDVersion", "grpcWeb"), "the API is called with no command line"
    )

    server: Annotated[str, "The server's host, and perhaps its port."]
    token: Annotated[str, "An API token.", CREDENTIAL]
    application: Annotated[str, "The application, or NAMESPACE/NAME."]
    insecure: Annotated[bool, "Accept any certificate, even an impostor's."] = False
    plaintext: Annotated[bool, "Connect without TLS."] = False

    Output = Application

    @property
    def scope(self) -> dict[str, Any]:
        return given(appNamespace=self.application.rpartition("/")[0] or None)

    def api(self, context: RunContext) -> Api:
        site = f"{'http' if self.plaintext else 'https'}://{self.server.strip().rpartition('://')[2].rstrip('/')}"
        url = f"{site}/api/v1/applications/{segment(self.application.rpartition('/')[2])}"
        options = HttpOptions(ssl=SslOptions(insecure_trust_all_certificates=self.insecure))
        return Api(context, url, bearer(self.token), options)


class Status(ApplicationTask, tag="io.kestra.plugin.argocd.apps.Status"):
    """Tell whether an application is in sync and healthy."""

    refresh: Annotated[bool, "Compare it with its source again first."] = False

    async def run(self, context: RunContext) -> Application:
        with await self.api(context).get("", {**self.scope, "refresh": "normal" if self.refresh else None}) as reply:
            return _described(reply)


class Sync(ApplicationTask, tag="io.kestra.plugin.argocd.apps.Sync"):
    """Sync an application, and wait for that to end."""

    revision: Annotated[str | None, "The commit, tag or branch. By default, the application's own."] = None
    prune: Annotated[bool, "Delete resources that are no longer in the source."] = False
    dry_run: Annotated[bool, "Change nothing."] = False
    force: Annotated[bool, "Delete and create again what cannot be patched."] = False

    async def run(self, context: RunContext) -> Application:
        api, name = self.api(context), f"the sync of {self.application}"
        request = given(self.scope, revision=self.revision, prune=self.prune, dryRun=self.dry_run)
        await api.send("POST", "/sync", json=request | {"strategy": {"hook": {"force": self.force}}})

        async def look() -> Application | None:
            with await api.get("", self.scope) as reply:
                # Until the controller clears `operation`, the state may be that of an earlier sync.
                state = reply["status"].get("operationState", {})
                if reply.get("operation") or not state.get("finishedAt"):
                    return None
                application = _described(reply)
                if state["phase"] != "Succeeded":
                    raise TaskError(f"{name} failed: {state.get('message')}", outputs=application)
                if not self.dry_run and reply["status"].get("reconciledAt", "") < state["finishedAt"]:
                    return None  # the statuses are still those from before the sync
                resources = state.get("syncResult", {}).get("resources", ())
                left = sum(each.get("status") == "PruneSkipped" for each in resources)
                if left and not self.dry_run and application.sync_status != "Synced":
                    cause = f"{name} left {left} resources that need pruning"
                    raise TaskError(cause, hint="set prune: true", outputs=application)
                return application

        return await wait_for_end(context, name, look, timedelta(seconds=1), _LONGEST_SYNC, limit=None)
