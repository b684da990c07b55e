"""The command that checks new rows for drift."""

COMMANDS = ()
