"""`python -m app` is the `flowdeck` command."""

from app.cli import main

main()
