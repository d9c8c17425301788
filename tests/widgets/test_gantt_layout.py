from engine.model.records import Attempt, State, Stateful, TaskRun
from widgets.timeline import Chart, Scale, axis, bar, critical_path, gantt_lines, idle_gaps, outline


def history(start, end, state=State.SUCCESS):
    return [(State.RUNNING, 100.0 + start), (state, 100.0 + end)]


def run(number, start, end, state=State.SUCCESS, **fields):
    fields = {"attempts": [Attempt(history=history(start, end, state))], "history": history(start, end, state)} | fields
    return TaskRun(id=str(number), number=number, task_id=f"t{number}", address=str(number), **fields)


def drawn(task_run):
    return bar(outline([task_run])[0], Scale(100, 110, 10), now=110).plain


def test_the_shortest_task_still_gets_a_cell_even_at_the_very_end():
    assert drawn(run(0, 3, 3.0001)) == "   █      "
    assert drawn(run(0, 10, 10)) == "         █"


def test_a_retry_shows_its_failure_and_the_wait_after_it():
    attempts = [Attempt(history=history(0, 2, State.FAILED)), Attempt(history=history(6, 9))]

    assert drawn(run(0, 0, 9, attempts=attempts)) == "██✗░░░███ "


def test_paused_time_is_not_work():
    states = [(State.RUNNING, 100), (State.PAUSED, 101), (State.RUNNING, 108), (State.SUCCESS, 110)]

    assert drawn(run(0, 0, 10, history=states)) == "█░░░░░░░██"


def test_time_that_the_debugger_held_everything_is_cut_out_of_bars_and_durations():
    execution = Stateful(history=[(State.RUNNING, 100), (State.BREAKPOINT, 102), *history(64, 70)])
    held = run(1, 2, 70, attempts=[Attempt(history=history(64, 70))])
    runs = [run(0, 0, 4), held]

    chart = Chart(rows := outline(runs), 100, 170, idle_gaps(execution, runs, 170))

    assert chart.gaps == [(104, 164)]  # The first task was still at work when the second was held.
    assert bar(rows[1], chart.scale(80)._replace(cells=10), 170).plain == "  ░░██████"
    assert chart.line(rows[1], chart.scale(80), 80).plain.endswith(" 8.0s")


def test_a_remote_task_says_where_it_ran_and_how_long_it_queued():
    attempt = Attempt(history=[(State.SUBMITTED, 100.0), *history(4, 10)], worker="etl-1")
    task_run = run(0, 0, 10, attempts=[attempt])

    assert drawn(task_run) == "░░░░██████"
    assert gantt_lines([task_run], 100, 110, 80)[1].plain.endswith("10.0s  etl-1, queued 4.0s")


def test_concurrent_iterations_keep_their_runs_together():
    runs = [run(0, 0, 9), *(run(number, 0, 1, parent=0, iteration=(number - 1) % 2) for number in (1, 2, 3, 4))]

    assert [(row.run.number, row.depth) for row in outline(runs)] == [(0, 0), (1, 1), (3, 1), (2, 1), (4, 1)]
    assert len(outline(runs, folded={0})) == 1


def test_the_critical_path_goes_through_the_slowest_branch():
    runs = [run(0, 0, 1), run(1, 1, 8), run(2, 1, 3, parent=1), run(3, 1, 8, parent=1), run(4, 8, 9)]

    assert critical_path(runs, now=200) == {0, 1, 3, 4}


def test_the_axis_has_round_times_at_any_scale():
    assert axis(Scale(0, 0.04, 40), 0).plain.split() == ["0s", "10ms", "20ms", "30ms"]
    assert axis(Scale(0, 7200, 40), 0).plain.split() == ["0s", "30m", "1h", "1h30m"]


def test_every_line_fits_any_width():
    runs = [run(0, 0, 9), run(1, 0, 9, parent=0, value="漢[/]\x1b[2J" * 50)]

    assert all({line.cell_len for line in gantt_lines(runs, 100, 110, width)[1:]} == {width} for width in (30, 61, 200))
