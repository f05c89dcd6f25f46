"""The examples in the docs run, their links lead somewhere, and their defaults are the code's."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import bgsub
from bgsub.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def text_of(path):
    return path.read_text(encoding="utf-8")


def examples(path):
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", text_of(path), re.S | re.M):
        if language == "python":
            yield block
        else:
            lines = block.replace("\\\n", "").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bgsub "))


@pytest.mark.parametrize("page", [name for name, path in PAGES.items() if any(examples(path))])
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "videos", tmp_path / "videos")
    shutil.copy(ROOT / "docs" / "images" / "stills-guided.jpg", tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(PAGES[page]):
        if isinstance(example, str):
            exec(example, names)
        else:
            run = CliRunner().invoke(main, example, catch_exceptions=False)
            assert run.exit_code == 0, (example, run.output)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text_of(PAGES[page])):
        target = PAGES[page].parent / (file or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_reference_has_every_public_name_and_the_models_defaults():
    text = text_of(PAGES["reference.md"])
    assert [name for name in bgsub.__all__ if f"`{name}`" not in text] == []
    listed = re.findall(
        r"^\| `(\w+)` \| (\S+) \|", text.partition("### Settings")[2].partition("###")[0], re.M
    )
    defaults = {spec.name: spec.default for spec in bgsub.Subtractor().settings.specs()}
    assert {name: ast.literal_eval(value) for name, value in listed} == defaults
