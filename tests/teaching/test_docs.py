"""The manual's examples run, and it mentions everything."""

import re
import shlex
import subprocess
import sys

import duckdb
import pytest

from sqlmine import limits
from sqlmine.algorithms import REGISTRY, classifier_named
from sqlmine.cli import app
from tests.support.data import ROOT

PAGES = [ROOT / "README.md", ROOT / "sql" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text, variables = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(python|console|sql)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, variables)
        elif language == "sql":
            with duckdb.connect("sqlmine.duckdb") as connection:
                assert connection.execute(code).fetchall()
        for command, shown in re.findall(r"^\$ (.*)\n([^$]*)", code, re.MULTILINE):
            command, _, status = command.partition("# exits with ")
            ran = subprocess.run(
                [sys.executable, "-m", *shlex.split(command)], stdout=subprocess.PIPE, text=True, check=False
            )
            assert ran.returncode == int(status or 0), command
            assert [line for line in shown.splitlines() if line not in ran.stdout] == []
    links = re.findall(r"\]\(([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_command_option_and_limit_is_documented():
    wanted = [f"`sqlmine {command.callback.__name__}" for command in app.registered_commands]
    wanted += [f"`{option}`" for name in REGISTRY for option in (name, *classifier_named(name).options)]
    wanted += [f"| {value:,} |" for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)]
    assert [words for words in wanted if words not in MANUAL] == []
