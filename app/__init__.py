"""What a person starts: the command line, the terminal app, the server and the language server."""
