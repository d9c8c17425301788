"""Offers completions as the user types, and fixes when asked."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from app.tui.flows.remedies import Remedy
from engine.analysis.assist.choices import Completion
from engine.analysis.assist.completion import complete
from engine.model.problems import Source
from engine.plugins.registry import PREFIX
from widgets.editor.popup import Popup

if TYPE_CHECKING:
    from app.tui.flows.authoring import Authoring
    from app.tui.flows.screen import FlowsScreen

_DELAY = 0.03  # lets the key be painted first
_OPENERS = (": ", "- ", "{{", "{{ ", "| ", "|", ".", "kv(", "secret(", "('", '("', "['")


class Completing:
    """The popup belongs to one text and one cursor. If either has moved on, its list is worked out again."""

    def __init__(self, screen: "FlowsScreen", authoring: "Authoring") -> None:
        self._screen, self._editor, self._authoring = screen, screen.editor, authoring
        self.popup = Popup(screen.editor, self._accept, self._explain, screen.show_status)
        self._offers: list[Remedy | Completion] = []
        self._offered_at: object = None
        self._typed_at: object = None
        self._asked = False

    def _here(self) -> object:
        return self._editor.sheet, self._editor.sheet.version, self._editor.cursor_location

    def typed(self, character: str) -> None:
        row, column = self._editor.cursor_location
        before = self._editor.sheet[row][:column]
        starts_word = character.isalnum() or character == "_" or (character and before.endswith(_OPENERS))
        if self._screen.flow and (starts_word or (self.popup.display and before.strip())):
            self._request(asked=self._asked and self.popup.display)
        else:
            self.dismiss()

    def cursor_moved(self) -> None:
        if self._typed_at not in (None, self._here()):
            self.dismiss()

    def dismiss(self) -> None:
        self._typed_at = None
        self.popup.close()

    def cannot_complete(self) -> str | None:
        return None if self._screen.flow and self._editor.has_focus else "Completion works in a flow's text"

    def do_complete(self) -> None:
        self._request(asked=True, fixes=self._authoring.remedies_here())

    def _request(self, *, asked: bool, fixes: list[Remedy] | None = None) -> None:
        """`fixes` is given when the key that asks was pressed just now, and not when the user has typed on."""
        self._asked, self._typed_at = asked, self._here()
        self._editor.intercept = self._editor.intercept or self._take_early_tab
        self._screen.run_worker(partial(self._offer, fixes), group="completion", exclusive=True)  # type: ignore[arg-type]

    def _take_early_tab(self, key: str) -> bool:
        """Tab completes a word even if it comes before the popup does, as over a slow link."""
        found = self._screen.assistant.think_now(self._find()) if key == "tab" else []
        if not found or found[0].start == self._editor.index(self._editor.cursor_location):
            return False
        self.dismiss()
        self._insert(found[0])
        return True

    def _find(self) -> "partial[list[Completion]]":
        document, offset = self._screen.current(), self._editor.index(self._editor.cursor_location)
        return partial(complete, Source(document.readable, document.path), offset, self._screen.app.workspace)

    async def _offer(self, fixes: list[Remedy] | None) -> None:
        here = self._here()
        await asyncio.sleep(0 if self._asked else max(_DELAY, self._screen.assistant.cost))
        found = await self._screen.assistant.think(self._find()) or []
        if not (here == self._here() == self._typed_at and self._editor.has_focus):
            return
        typed = self._typed_of(found[0]) if found else ""
        if len(found) == 1 and found[0].text == typed:
            found = []
        self._offers, self._offered_at = [*(fixes or ()), *found], here
        rows = [(fix.title, "", "fix", True) for fix in fixes or ()]
        rows += ((each.label, each.detail.removeprefix(PREFIX), "", True) for each in found)
        self.popup.open(rows, typed=len(typed), eager=self._asked or bool(found and _is_meant(found[0], typed)))
        self._screen.show_status()
        if not rows and fixes is not None and not typed:
            self._screen.app.notify("Nothing to complete here")

    def _explain(self, index: int) -> None:
        if isinstance(offer := self._offers[index], Completion):
            self._authoring.docs.show_note(offer.label, offer.doc or offer.detail)
        elif finding := self._screen.assistant.finding_here():
            self._authoring.docs.show_problem(finding.problem)

    def _accept(self, index: int, is_deliberate: bool) -> bool:
        offer, self._typed_at = self._offers[index], None
        if self._offered_at != self._here():
            # The user typed on, and accepted before the list had caught up.
            found = self._screen.assistant.think_now(self._find()) or []
            label = offer.label if isinstance(offer, Completion) and index else None
            fresh = next((each for each in found if label in (None, each.label)), None)
            if fresh is None or not (is_deliberate or self._asked or _is_meant(fresh, self._typed_of(fresh))):
                return False
            offer = fresh
        if isinstance(offer, Remedy):
            self._screen.app.keyboard.attempt(offer.apply)
        else:
            self._insert(offer)
        return True

    def _typed_of(self, offer: Completion) -> str:
        return self._editor.text[offer.start : self._editor.index(self._editor.cursor_location)]

    def _insert(self, offer: Completion) -> None:
        editor = self._editor
        editor.history.checkpoint()
        editor.replace(offer.text, editor.locate(offer.start), editor.locate(offer.end))
        editor.move_cursor(editor.locate(offer.start + offer.cursor))
        if offer.text[: offer.cursor].endswith(_OPENERS):
            self._request(asked=False)


def _is_meant(best: Completion, typed: str) -> bool:
    """Whether Enter should accept it. After a value of the user's own, such as `PT3S`, Enter must start a line."""
    if not typed or best.label == typed or (best.kind == "type" and best.text.split("\n")[0] == typed):
        return False
    return best.kind not in ("value", "key") or (typed.isalpha() and best.label.casefold().startswith(typed.casefold()))
