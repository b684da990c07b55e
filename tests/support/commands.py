"""The command, run in this process. Starting Python takes longer than most commands do."""

import io
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

from sqlmine.cli import main


def run(folder, *arguments):
    command, status = ["sqlmine", *map(str, arguments)], 0
    output, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with chdir(folder), patch.object(sys, "argv", command), redirect_stdout(output), redirect_stderr(errors):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    if isinstance(status, str):  # Python prints it, and exits with 1
        errors.write(f"{status}\n")
        status = 1
    return CompletedProcess(command, status, output.buffer.getvalue().decode(), errors.buffer.getvalue().decode())
