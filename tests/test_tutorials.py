"""The tutorials' code runs, and gives the output and the figures that their text shows."""

import re
from contextlib import redirect_stdout
from decimal import Decimal
from io import StringIO
from pathlib import Path

import pytest
import yaml
from studies import ROOT

TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.(?:py|yaml))\n")  # the first line of a block that is a file
FIGURE = re.compile(r"-?\d+\.\d+")

each_tutorial = pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)


def assert_same_output(printed, shown):
    """The last digit of a figure may round the other way on another processor."""
    assert FIGURE.sub("#", printed).split() == FIGURE.sub("#", shown).split(), printed
    for found, quoted in zip(FIGURE.findall(printed), FIGURE.findall(shown)):
        last_digit = Decimal(10) ** Decimal(quoted).as_tuple().exponent
        assert abs(Decimal(found) - Decimal(quoted)) <= last_digit, printed


def run_study(command, study):
    """The jobs of `driftlab run`, in this process, which is much quicker."""
    config = re.fullmatch(r"driftlab run (\S+)\n", command)[1]
    study.config = yaml.safe_load(Path(config).read_text())
    with redirect_stdout(StringIO()):  # the jobs' logs
        study.run()
        study.report()


@each_tutorial
def test_a_tutorial_prints_what_it_shows(page, study, capsys):
    names = {}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file := FILE_NAME.match(text):
            Path(file[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            run_study(text, study)
        else:
            assert_same_output(capsys.readouterr().out, text)
    assert not capsys.readouterr().out


@each_tutorial
def test_a_tutorial_quotes_only_figures_from_its_code_and_output(page):
    text = page.read_text(encoding="utf-8").replace("−", "-")
    in_blocks = FIGURE.findall(" ".join(block for _, block in BLOCK.findall(text)))
    assert set(FIGURE.findall(BLOCK.sub("", text))) <= set(in_blocks)
