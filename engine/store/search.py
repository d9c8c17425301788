"""Questions about many executions at once: which pass a filter, how they went, and whose logs hold a text."""

import re
import shlex
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError, did_you_mean
from engine.model.records import Execution, Level, State
from engine.store import Store
from engine.store.codec import decode

FIELDS = ("flow", "namespace", "state", "label", "trigger", "subflow", "since", "until")
PERIODS = 48

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_JSON = "CAST(record AS TEXT)"
_FAILED = "state IN ('FAILED', 'KILLED')"
_FLOWS_AT_MOST = 200
_RECENT = 12


class Filter(Struct, frozen=True):
    """A condition on the table of executions. `since` and `until` are the bounds that it puts on their start."""

    where: str = "1"
    arguments: tuple[Any, ...] = ()
    since: float | None = None
    until: float | None = None


def parse_filter(text: str) -> Filter:
    """Read `flow:taxi state:failed,running label:team=data since:7d timeout`. Every part must hold."""
    conditions: list[str] = []
    arguments: list[Any] = []
    bounds: dict[str, float] = {}
    for word in _words(text):
        name, colon, value = word.partition(":")
        name = name.lower()
        if colon and name in ("since", "until") and value:
            bounds[name] = _moment(value)
            options = [("started >= ?" if name == "since" else "started <= ?", [bounds[name]])]
        elif colon and name in FIELDS:
            options = [_condition(name, each) for each in value.split(",") if each]
        elif colon and value and (hint := did_you_mean(name, FIELDS)):
            raise FlowdeckError(f'there is no filter "{name}"', hint=hint)
        else:
            options = [_mentions(word)]
        if options:
            conditions.append(f"({' OR '.join(sql for sql, _ in options)})")
            arguments += [argument for _, values in options for argument in values]
    return Filter(" AND ".join(conditions) or "1", tuple(arguments), bounds.get("since"), bounds.get("until"))


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes, lexer.escape = True, "", '"', ""
    try:
        return list(lexer)
    except ValueError:
        raise FlowdeckError("a quote is not closed") from None


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"(\d{1,6})([smhdw])", text.lower()):
        return time.time() - int(ago[1]) * _UNITS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise FlowdeckError(f'"{text}" is not a time', hint="write 30m, 12h, 7d or 2025-01-31") from None


def _like(text: str) -> str:
    """A pattern for `LIKE ... ESCAPE '!'` in which only `*` is special."""
    return re.sub(r"[!%_]", r"!\g<0>", text).replace("*", "%")


def _condition(name: str, value: str) -> tuple[str, list[Any]]:
    if name == "state":
        states = [state.value for state in State if state.startswith(value.upper())]
        if not states:
            raise FlowdeckError(f'there is no state "{value}"', hint=did_you_mean(value, map(str.lower, State)))
        return f"state IN ({', '.join('?' * len(states))})", states
    if name == "flow":
        return "'.' || namespace || '.' || flow_id LIKE ? ESCAPE '!'", [f"%.{_like(value)}"]
    if name == "namespace":
        return "namespace || '.' LIKE ? ESCAPE '!'", [f"{_like(value)}.%"]
    if name == "trigger":
        return f"json_extract({_JSON}, '$.trigger_id') LIKE ? ESCAPE '!'", [_like(value)]
    if name == "subflow":
        if not (answer := next((word for word in ("yes", "no") if word.startswith(value.lower())), None)):
            raise FlowdeckError(f'"subflow" is yes or no, not "{value}"')
        return f"json_extract({_JSON}, '$.parent_id') IS {'NOT NULL' if answer == 'yes' else 'NULL'}", []
    key, *wanted = re.split("[=:]", value, maxsplit=1)
    sql = f"EXISTS (SELECT 1 FROM json_each({_JSON}, '$.labels') l WHERE l.key = ? AND l.value LIKE ? ESCAPE '!')"
    return sql, [key, _like(wanted[0]) if wanted else "%"]


def _mentions(word: str) -> tuple[str, list[Any]]:
    parts = (f"ifnull(json_extract({_JSON}, '$.{name}'), '')" for name in ("error", "inputs", "labels"))
    # Parsing the JSON is the slow part, so it is left to records that may hold the word at all.
    in_record = f"""{_JSON} LIKE ? AND {" || ' ' || ".join(parts)} LIKE ? ESCAPE '!'"""
    sql = f"id LIKE ? ESCAPE '!' OR namespace || '.' || flow_id LIKE ? ESCAPE '!' OR ({in_record})"
    anywhere = f"%{_like(word)}%"
    return sql, [f"{_like(word)}%", anywhere, f"%{re.sub('[^A-Za-z0-9]+', '%', word)}%", anywhere]


def holding(blob: bytes, text: str) -> Iterator[int]:
    """The numbers of the lines of a log chunk that hold a text, whatever its letter case."""
    needle = text.lower().encode(errors="replace")
    folded = blob.lower() if text.isascii() else blob.decode(errors="replace").lower().encode()
    line = start = 0
    while (found := folded.find(needle, start)) >= 0:
        line += folded.count(b"\n", start, found)
        yield line
        if (start := folded.find(b"\n", found)) < 0:
            return
        line, start = line + 1, start + 1


class FlowSummary(Struct):
    """`recent` has the duration and state of the last executions to end, oldest first."""

    name: str
    runs: int
    failed: int
    recent: list[tuple[float, str]]


class Summary(Struct):
    """`periods` divides the time from `start` to `end` evenly, and has the runs and the failures in each part."""

    states: dict[str, int]
    start: float
    end: float
    periods: list[tuple[int, int]]
    flows: list[FlowSummary]
    failures: list[Execution]


class LogHit(Struct):
    execution: Execution
    task_run: int | None
    task_id: str | None
    level: Level
    time: float
    line: str


class Search:
    """Each question reads the whole table, so give it a store of its own and ask it from a thread."""

    def __init__(self, store: Store, shown: Filter) -> None:
        self._store, self._filter = store, shown

    def _query(self, columns: str, rest: str = "", *arguments: Any) -> list[Any]:
        sql = f"SELECT {columns} FROM executions WHERE {self._filter.where} {rest}"
        return self._store.database.query(sql, (*self._filter.arguments, *arguments))

    def keys(self) -> list[int]:
        """Of the executions that pass, newest first. `by_keys` reads them."""
        # As one JSON text, they arrive several times quicker than as rows.
        return sorted(decode(self._query("json_group_array(key)")[0][0].encode(), list[int]), reverse=True)

    def summary(self, now: float) -> Summary:
        columns = "namespace, flow_id, state, count(*), min(started), max(key)"
        groups = self._query(columns, "GROUP BY +namespace, flow_id, state ORDER BY 6 DESC")
        states: dict[str, int] = {}
        flows: dict[tuple[str, str], FlowSummary] = {}
        for namespace, flow_id, state, runs, _, _ in groups:
            states[state] = states.get(state, 0) + runs
            flow = flows.setdefault((namespace, flow_id), FlowSummary(f"{namespace}/{flow_id}", 0, 0, []))
            flow.runs += runs
            flow.failed += runs * (state in (State.FAILED, State.KILLED))
        latest = list(flows.items())[:_FLOWS_AT_MOST]
        for name, flow in latest:
            last = f"AND namespace = ? AND flow_id = ? AND ended IS NOT NULL ORDER BY key DESC LIMIT {_RECENT}"
            flow.recent = self._query("ended - started, state", last, *name)[::-1]

        end = min(self._filter.until or now, now)
        start = min(self._filter.since or min((group[4] for group in groups), default=end), end - PERIODS)
        period = f"max(0, min({PERIODS - 1}, CAST((started - {start!r}) / {(end - start) / PERIODS!r} AS INTEGER)))"
        counted = {row[0]: row[1:] for row in self._query(f"{period}, count(*), sum({_FAILED})", "GROUP BY 1")}
        failed = [key for (key,) in self._query("key", "AND state = 'FAILED' ORDER BY key DESC LIMIT 10")]
        periods = [counted.get(index, (0, 0)) for index in range(PERIODS)]
        failures = list(by_keys(self._store, failed).values())
        return Summary(states, start, end, periods, [flow for _, flow in latest], failures)

    def log_hits(self, text: str) -> Iterator[LogHit]:
        """The log lines that hold a text, in the newest executions first."""
        # SQLite folds the case of ASCII only, so it sifts by the longest ASCII part.
        part = max(re.split(r"[^ -~]", text.lower()), key=len)
        sift = "instr(lower(CAST(text AS TEXT)), ?) OR instr(text, x'00')"
        keys = self.keys()
        for start in range(0, len(keys), 500):
            batch = ", ".join(map(str, keys[start : start + 500]))
            sql = f"SELECT id FROM logs WHERE execution IN ({batch}) AND ({sift}) ORDER BY execution DESC, id"
            for chunk in self._store.database.query(sql, (part,)):
                sql = "SELECT execution, task_run, task_id, level, time, text FROM logs WHERE id = ?"
                for key, task_run, task_id, level, moment, blob in self._store.database.query(sql, chunk):
                    lines = blob.split(b"\n")
                    for execution in by_keys(self._store, [key]).values():
                        for number in holding(blob, text):
                            line = lines[number].decode(errors="replace")
                            yield LogHit(execution, task_run, task_id, Level(level), moment, line)


def by_keys(store: Store, keys: Sequence[int]) -> dict[int, Execution]:
    """Newest first. One that has been deleted meanwhile is left out."""
    sql = f"SELECT key, record FROM executions WHERE key IN ({', '.join(map(str, keys))}) ORDER BY key DESC"
    return {key: decode(record, Execution) for key, record in store.database.query(sql)}
