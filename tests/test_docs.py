"""The manual's commands run, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import pandas as pd
import pytest

import metricdtw as md

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_tutorial_and_then_the_readme(run, monkeypatch, capsys):
    for line in "".join(blocks("docs/tutorial.md", "console")).splitlines():
        run(line.removeprefix("metricdtw "))
    made = "examples.png", "metric.png", "why.png", "wary.mdtw", "report.html"
    assert all(Path(name).stat().st_size for name in made)
    assert set(pd.read_csv("predictions.csv")["prediction"]) == {"sound", "worn"}

    monkeypatch.chdir("tanks")
    exec(*blocks("README.md", "python"), {})
    assert float(capsys.readouterr().out.split()[0]) > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", [n for n in md.__all__ if ">>>" in (getattr(md, n).__doc__ or "")])
def test_docstring_examples(name):
    [examples] = doctest.DocTestFinder(recurse=False).find(getattr(md, name))
    assert doctest.DocTestRunner().run(examples).failed == 0
