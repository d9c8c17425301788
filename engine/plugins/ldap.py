"""Searching an LDAP directory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_NEGATIVE, Between, Lacking, Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.core.http.options import SslOptions

if TYPE_CHECKING:
    import ldap3

_LDAPS_PORTS = (636, 3269)
_PAGE_ENTRIES = 500
_PAGING = "1.2.840.113556.1.4.319"
_SIZE_LIMIT_EXCEEDED = 4
_SCOPES: dict[str, Any] = {"BASE": "BASE", "ONE": "LEVEL", "SUB": "SUBTREE"}


class Search(Task, tag="io.kestra.plugin.ldap.Search"):
    """Search a directory, and store the entries as LDIF."""

    extra = ("ldap", "ldap3")
    tested_with = "a real OpenLDAP server"
    unsupported = ("kdc", "realm", "saslAllowedQoP")

    hostname: Annotated[str, "The server."]
    port: Annotated[int, "Its port. 636 and 3269 are spoken to in TLS.", Between(1, 65535)]
    user_dn: Annotated[str, "The entry to log in as."]
    password: Annotated[str, "Its password.", CREDENTIAL]
    auth_method: Annotated[Literal["simple"], "How to log in.", Lacking(("gssapi",))] = "simple"
    ssl_options: Annotated[SslOptions, "Trusting all certificates also turns TLS on, on any port."] = SslOptions()
    base_dn: Annotated[str, "Where the search starts."] = "ou=system"
    filter: Annotated[str, "Which entries to give, as in RFC 4515."] = "(objectclass=*)"
    attributes: Annotated[list[str], "Which attributes. By default *, the ordinary ones; + adds the operational."] = []
    sub: Annotated[Literal["BASE", "ONE", "SUB"], "How deep to search.", Lacking(("SUBORDINATE_SUBTREE",))] = "SUB"
    size_limit: Annotated[int, "The most entries to give. 0 gives all.", NOT_NEGATIVE] = 0
    page_size: Annotated[int, "How many entries to ask for at a time."] = _PAGE_ENTRIES

    class Output(Model):
        uri: Annotated[str, "The LDIF file."]

    async def run(self, context: RunContext) -> Output:
        return self.Output(uri=await context.blocking(self._search, context))

    def _search(self, context: RunContext) -> str:
        from itertools import islice

        from ldap3.core.exceptions import LDAPException, LDAPInvalidFilterError

        path, connection, count = context.temporary(".ldif"), self._connection(), 0
        try:
            if not connection.bind():
                raise self._refusal(f'the login of "{self.user_dn}"', connection.result)
            with path.open("w", encoding="ascii") as file:
                for count, entry in enumerate(islice(self._entries(context, connection), self.size_limit or None), 1):
                    file.write("\n" * (count > 1) + _line("dn", entry["raw_dn"]))
                    file.writelines(
                        _line(name, value) for name, values in entry["raw_attributes"].items() for value in values or ()
                    )
        except LDAPInvalidFilterError:
            raise TaskError(
                f"{self.filter.strip()} is not an LDAP filter", hint="write it like (&(sn=A*)(mail=*))"
            ) from None
        except LDAPException as error:
            raise TaskError(f"ldap://{self.hostname}:{self.port}: {connection.last_error or error}") from None
        finally:
            with suppress(LDAPException):
                connection.unbind()
        context.metric("entries.found", count, tags={"origin": "Search"})
        return context.store(path)

    def _connection(self) -> "ldap3.Connection":
        import ssl

        import ldap3

        trusts_all = self.ssl_options.insecure_trust_all_certificates
        server = ldap3.Server(
            self.hostname.strip(),
            self.port,
            use_ssl=trusts_all or self.port in _LDAPS_PORTS,
            tls=ldap3.Tls(validate=ssl.CERT_NONE if trusts_all else ssl.CERT_REQUIRED),
            get_info=ldap3.NONE,
            connect_timeout=30,
        )
        # Following a referral would hand the password to whichever server it names.
        login = self.user_dn or None, self.password or None
        return ldap3.Connection(server, *login, auto_referrals=False, check_names=False, receive_timeout=300)

    def _entries(self, context: RunContext, connection: "ldap3.Connection") -> Iterator[Any]:
        written = re.sub(r"\n\s*", "", self.filter.strip())
        wanted = ["*"] if "0.0" in self.attributes else self.attributes or ["*"]
        cookie = None
        while True:
            context.checkpoint()
            connection.search(
                self.base_dn,
                written if written.startswith("(") else f"({written})",
                _SCOPES[self.sub],
                "NEVER",
                wanted,
                paged_size=self.page_size if self.page_size > 0 else None,
                paged_cookie=cookie,
            )
            result = connection.result
            yield from (entry for entry in connection.response or () if entry["type"] == "searchResEntry")
            if result["result"]:
                is_cut = result["result"] == _SIZE_LIMIT_EXCEEDED
                hint = "narrow the filter, or set sizeLimit to take a part" if is_cut else None
                raise self._refusal(f'the search under "{self.base_dn}"', result, hint)
            if not (cookie := result.get("controls", {}).get(_PAGING, {}).get("value", {}).get("cookie")):
                return

    def _refusal(self, subject: str, result: Any, hint: str | None = None) -> TaskError:
        cause = f"{result['description']} {result['message']}".replace("\0", "").strip()
        return TaskError(f"ldap://{self.hostname}:{self.port} refused {subject}: {cause}", hint=hint)


def _line(name: str, value: bytes) -> str:
    """RFC 2849 wants base64 for a value that is not plain ASCII, or that starts or ends ambiguously."""
    is_plain = re.fullmatch(rb"(?![ :<])[ -~]*(?<! )", value)
    return f"{name}: {value.decode()}\n" if is_plain else f"{name}:: {to_data(value)}\n"
