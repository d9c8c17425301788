"""The parts of an email, whichever way it is sent."""

from collections.abc import Sequence
from typing import Annotated

from engine.errors import LimitError, TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.groups import Group


class Attachment(Model):
    """A file to send."""

    uri: Annotated[str, "The file, such as an earlier task's output."]
    name: Annotated[str, "Its name in the mail. HTML shows an embedded image with cid:NAME."]
    content_type: Annotated[str, "Its media type."] = "application/octet-stream"


class Letter(Group):
    """The properties that every mail task has."""

    __slots__ = ()

    from_: Annotated[str, "The sender: an address, or Name <address>."]
    subject: Annotated[str, "The subject."] = ""
    attachments: Annotated[list[Attachment], "Files to attach."] = []

    @property
    def subject_line(self) -> str:
        return one_line(self.subject)

    @property
    def sender(self) -> tuple[str, str]:
        found = mailboxes([self.from_], "from")
        if len(found) != 1:
            raise TaskError('"from" must be one address')
        return found[0]


def one_line(text: str) -> str:
    """For a header, where a line break would start another header."""
    return " ".join(text.splitlines()).strip()


def mailboxes(lists: Sequence[str], name: str) -> list[tuple[str, str]]:
    """The name and address of each mailbox, in texts that separate them with commas, semicolons or line breaks."""
    import re
    from email.utils import parseaddr

    found = []
    for written in re.findall(r'(?:"[^"\r\n]*"|[^,;\r\n])+', "\n".join(lists)):
        if written := written.strip():
            person, address = parseaddr(written)
            if not re.fullmatch(r"[^@\s]+@[^@\s]+", address) or not (
                written == address or written.endswith(f"<{address}>")
            ):
                raise TaskError(f'"{name}" holds "{written}", which is not an email address')
            found.append((one_line(person), address))
    return found


def contents_of(context: RunContext, attachments: Sequence[Attachment], most_mib: int) -> list[bytes]:
    paths = [context.path_of(attachment.uri) for attachment in attachments]
    if sum(path.stat().st_size for path in paths) > most_mib * MIB:
        raise LimitError(f"the attachments are larger than {most_mib} MiB", hint="send a link to the file instead")
    return [path.read_bytes() for path in paths]
