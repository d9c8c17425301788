"""What the chat, paging and mail types share. Kestra once kept them all in a plugin of this name."""
