"""Actions of the Flows screen."""

from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = {
    "Editing": (
        Action("save", "ctrl+s", "Save", "Save the file"),
        Action("complete", "ctrl+@", "Complete", "Offer completions and fixes"),
        Action("fix", "f", "Fix", "Apply this problem's fix"),
        Action("fix_all", "F", "Fix all", "Apply every safe fix"),
        Action("definition", "ctrl+g", "Definition", "Go to where this is defined"),
        Action("go_back", "ctrl+t", "Go back", "Return to the file or place before the last jump"),
        Action("go_to_line", "ctrl+l", "Line", "Go to a line"),
        Action("rename", "f12 M", "Rename", "Rename this task or input with its uses, or this file"),
        Action("comment", "ctrl+underscore", "Comment", "Comment the lines out, or back in"),
        Action("replace_all", "ctrl+a", "Replace all", "Replace every match"),
        Action("revisions", "H", "Revisions", "Compare with earlier revisions, and restore one"),
        Action("close", "X", "Close", "Close the file, dropping any unsaved changes"),
    ),
    "Flows and files": (
        Action("new_flow", "ctrl+n", "New flow", "Write a new flow, blank or from a template"),
        Action("new_file", "", "New file", "Write a new namespace file, such as a script"),
        Action("duplicate", "D", "Duplicate", "Duplicate the flow or file"),
        Action("save_all", "", "Save all", "Save every open file"),
        Action("add_examples", "", "Examples", "Copy the example flows into this folder"),
        Action("open_folder", "", "Open folder", "Open another folder"),
        Action("break_when", "ctrl+f9", "Break when", "Break at this task for one loop value, or on a condition"),
        Action("clear_debugging", "", "Clear marks", "Clear this flow's breakpoints and mocks"),
        Action("open_execution", "E", "Execution", "Open this flow's latest execution in full"),
        Action("copy_command", "", "Copy command", "Copy the flowdeck run command with the last inputs"),
    ),
}
