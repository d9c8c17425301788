"""What every screen shares: keys, panes, the header and footer, dialogs, colours and the terminal itself."""
