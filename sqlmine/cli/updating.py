"""The command that adds rows to a model."""

COMMANDS = ()
