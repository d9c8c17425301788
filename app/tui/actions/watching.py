"""Actions of the screens that watch executions, the KV store and triggers."""

from app.tui.actions.action import Action

GROUPS: dict[str, tuple[Action, ...]] = {
    "Log and Gantt": (
        Action("wrap", "w", "Wrap", "Wrap long log lines, or stop"),
        Action("log_level", "L", "Level", "Change the lowest log level that is shown"),
        Action("all_tasks", "A", "All tasks", "Show the log of every task, or of the selected one"),
        Action("fold_repeats", "space", "Fold repeats", "Fold repeated log lines into one, or unfold them"),
        Action("select_lines", "v", "Select", "Start or stop selecting log lines to copy"),
        Action("export", "W", "Save to file", "Write the log or file in view to a file"),
        Action("zoom_time_in", "+", "Zoom in", "Zoom the Gantt in on the selected bar"),
        Action("zoom_time_out", "-", "Zoom out", "Zoom the Gantt out"),
        Action("critical_path", "P", "Critical path", "Pick out the tasks that decided the total time"),
    ),
    "Executions": (
        Action("skip", "K", "Skip", "Skip the task that the debugger holds, and go on"),
        Action("shell", "$", "Shell", "Open a shell in the held task's working folder"),
        Action("run_alone", "O", "Run alone", "Run only this task, on this execution's earlier outputs"),
        Action("restart", "U", "Restart", "Restart from the failed tasks, as the same execution"),
        Action("replay", "Z", "Replay", "Run again from the start, with the same revision and inputs"),
        Action("save_as_test", "T", "Save as test", "Save the execution as a flow test"),
        Action("run_tests", "V", "Run tests", "Run the workspace's flow tests"),
        Action("compare", "C", "Compare", "Compare two marked executions, or one with the one before"),
        Action("mark", "space", "Mark", "Mark or unmark the row"),
        Action("mark_all", "*", "Mark all", "Mark every row that the filter shows, or none"),
        Action("search_logs", "F", "Search logs", "Search the logs of the listed executions"),
    ),
    "KV and secrets": (
        Action("namespace", "@", "Namespace", "Choose the namespace whose keys are shown"),
        Action("import_env", "I", "Import", "Import keys or secrets from a .env or .env_encoded file"),
        Action("secret_from_file", "f", "From file", "Set a secret from a file's contents"),
    ),
    "Triggers": (
        Action("serve", "S", "Serve", "Start or stop the server that fires triggers"),
        Action("toggle_trigger", "space", "Enable/disable", "Enable or disable the trigger"),
        Action("fire", "f", "Fire", "Fire the trigger by hand"),
        Action("copy_webhook", "Y", "Copy curl", "Copy a curl command that calls the webhook, with its key"),
        Action("backfill", "B", "Backfill", "Run a schedule's past dates"),
    ),
}
