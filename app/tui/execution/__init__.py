"""One execution, live or past: its Gantt, log, inspector and console, and the debugger's controls."""
