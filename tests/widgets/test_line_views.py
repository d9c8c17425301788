from contextlib import asynccontextmanager

from textual.app import App

from engine.errors import FlowdeckError
from tests.support.pilot import screen_text
from widgets.file_preview import FilePreview
from widgets.log_view import LogRow, LogView
from widgets.table import Column, Table
from widgets.value_tree import ValueTree


@asynccontextmanager
async def shown(view, size=(40, 5)):
    app = App()
    async with app.run_test(size=size) as pilot:
        await app.mount(view)
        view.focus()
        await pilot.pause()

        async def lines():
            await pilot.pause()
            return [line.rstrip("▐ ") for line in screen_text(app).split("\n")]

        yield lines


class Lines(list):
    label_width = 0

    def add(self, *messages):
        self.extend(LogRow(0, "INFO", None, "", message) for message in messages)
        return self


async def test_a_table_of_a_billion_rows_reads_only_those_in_sight():
    asked = set()
    table = Table([Column("N", 12)], lambda row: asked.add(row) or [str(row)], int)
    async with shown(table) as lines:
        table.show(range(10**9))
        table.action_last()

        assert await lines() == [" N", " 999999996", " 999999997", " 999999998", ">999999999"]
        assert len(asked) < 20


async def test_the_cursor_stays_with_its_row_and_a_narrow_table_drops_its_last_columns():
    table = Table([Column("A", 20), Column("B", 30)], lambda row: [row, "dropped"], str)
    async with shown(table) as lines:
        table.show(["[/]b", "c"])
        table.show(["a", "[/]b", "c"])

        assert await lines() == [" A", " a", ">[/]b", " c", ""]


async def test_scrolling_up_stops_following_and_counts_the_new_lines():
    log, source = LogView(), Lines().add(*"abcdefgh")
    async with shown(log) as lines:
        log.show(source)
        log.action_move(-1)
        before = await lines()
        source.add("i", "j")
        log.grown()

        assert (await lines(), log.status) == (before, "7 of 10, 2 new (G)")
        log.action_last()
        source.add("k")
        log.grown()
        assert ((await lines())[-1][-1], log.status) == ("k", "following")


async def test_new_lines_keep_the_sideways_position():
    log, source = LogView(), Lines().add("-" * 19 + "right")
    async with shown(log) as lines:
        log.show(source)
        log.action_sideways(1)
        source.add("-" * 19 + "again")
        log.grown()

        assert [line[12:] for line in await lines()][:2] == ["right", "again"]


async def test_a_wrapped_line_taller_than_the_view_can_be_read_to_its_end():
    log = LogView()
    async with shown(log) as lines:
        log.show(Lines().add("x" * 27 * 7 + "END", "next"), at=0)
        log.do_wrap()
        for _ in range(3):
            log.action_move(1)

        assert (await lines())[-1].endswith("END")
        assert log.cursor == 0


async def test_a_tree_folds_and_long_text_unfolds_into_lines():
    tree = ValueTree()
    async with shown(tree, (40, 6)) as lines:
        tree.show({"rows": list(range(1000)), "sql": "select 1\nfrom t"})
        tree.action_move(1)
        tree.action_fold()

        assert (await lines())[:4] == [" ▸ rows  1,000 items", ">▾ sql  15 characters", "   │ select 1", "   │ from t"]
        assert tree.copy_text() == "select 1\nfrom t"


async def test_a_preview_reads_page_by_page_and_keeps_the_rows_before_a_fault():
    def rows():
        yield from ({"n": number} for number in range(300))
        raise FlowdeckError("row 301 is broken")

    preview = FilePreview()
    async with shown(preview):
        preview.show(rows())
        assert preview.status == "200 rows so far, 1 column"
        preview.action_last()
        assert preview.status == "300 rows, 1 column; then: row 301 is broken"
