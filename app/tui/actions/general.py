"""Actions that mean the same on every screen."""

from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = {
    "Getting around": (
        Action("palette", "ctrl+p :", "Commands", "List every command"),
        Action("open", "ctrl+o", "Open", "Open a flow, task, file, execution or key"),
        Action("help", "f1 ?", "Help", "Show the keys, and the docs for what is here"),
        Action("show_flows", "1", "Flows", "Go to the flows"),
        Action("show_executions", "2", "Executions", "Go to the executions"),
        Action("show_kv", "3", "KV", "Go to the KV store and secrets"),
        Action("show_triggers", "4", "Triggers", "Go to the triggers"),
        Action("next_pane", "f6 tab", "Next pane", "Focus the next pane"),
        Action("previous_pane", "shift+f6 shift+tab", "Previous pane", "Focus the previous pane"),
        Action("next_tab", "]", "Next tab", "Show this pane's next tab"),
        Action("previous_tab", "[", "Previous tab", "Show this pane's previous tab"),
        Action("zoom", "f2 z", "Zoom", "Fill the screen with this pane, or put it back"),
        Action("grow", ">", "Grow", "Make this pane larger"),
        Action("shrink", "<", "Shrink", "Make this pane smaller"),
        Action("back", "escape q", "Back", "Go back"),
        Action("theme", "", "Theme", "Change the colours"),
        Action("quit", "ctrl+q", "Quit", "Quit; executions go on, and unsaved text is kept"),
    ),
    "Lists and text": (
        Action("search", "ctrl+f /", "Find", "Find text"),
        Action("next_match", "n", "Next", "Go to the next match"),
        Action("previous_match", "N", "Previous", "Go to the previous match"),
        Action("filter", "&", "Filter", "Filter the rows"),
        Action("add", "a", "Add", "Add one"),
        Action("edit", "e", "Edit", "Edit what is selected"),
        Action("delete", "d", "Delete", "Delete what is selected"),
        Action("undo", "u", "Undo", "Bring back what was deleted"),
        Action("copy", "y", "Copy", "Copy the value"),
        Action("copy_expression", "Y", "Copy expression", "Copy the expression that reads the value"),
        Action("save_copied", "", "Save copied", "Save the text that was last copied to a file"),
        Action("external", "f4 o", "$EDITOR", "Open in $EDITOR or $PAGER"),
    ),
    "Running and debugging": (
        Action("run", "ctrl+r r", "Run", "Run the flow as it stands, with the last inputs"),
        Action("run_with_inputs", "i", "Inputs", "Run the flow, asking for its inputs"),
        Action("debug", "f5 c", "Debug", "Debug the flow, or continue from a stop"),
        Action("step", "f10 s", "Step", "Run one task and stop again"),
        Action("run_to_here", "f7 t", "Run to here", "Run, and stop after this task"),
        Action("rerun_from_here", "f8 R", "Rerun from here", "Rerun from this task, reusing earlier results"),
        Action("breakpoint", "f9 b", "Breakpoint", "Set or clear a breakpoint on this task"),
        Action("mock", "m", "Mock", "Mock this task's state and outputs"),
        Action("console", "=", "Console", "Evaluate expressions"),
        Action("next_problem", "f3 !", "Next problem", "Go to the next problem or failure"),
        Action("pause", "p", "Pause", "Pause or resume the execution"),
        Action("kill", "x", "Kill", "Kill the execution"),
    ),
}

MOVEMENT = (
    ("Arrows, h j k l", "Move"),
    ("g, G", "Go to the first row, the last row"),
    ("Enter", "Open what is selected"),
    ("Space", "Fold or mark a row"),
    ("Shift+arrows, Ctrl+A", "Select text, select all"),
    ("Ctrl+C, Ctrl+X, Ctrl+V", "Copy, cut and paste text"),
    ("Ctrl+Z, Ctrl+Y", "Undo and redo an edit"),
    ("Tab, Shift+Tab", "In the editor, accept a completion, or indent and unindent"),
)
"""The keys that belong to lists and text fields themselves, which cannot be changed."""
