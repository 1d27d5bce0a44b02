"""The docs' examples run, and their generated parts are current."""

import re
import tomllib

import pytest
from doc_examples import blocks, run_examples
from helpers import RECIPES, ROOT

import labelweave as lw

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python"} & {b[0] for b in blocks(page)}],
    ids=lambda page: page.name,
)
def test_examples_run(page):
    run_examples(page, ROOT / "examples")


def test_the_reference_is_current(cli):
    assert (
        cli("plugins", "--markdown", "--provider", "labelweave").out
        == (ROOT / "docs" / "reference.md").read_text()
    )


def test_the_tutorial_shows_the_example_packages_code():
    for language, title, text in blocks(ROOT / "docs" / "plugins.md"):
        if title and language != "yaml":
            assert text == (ROOT / "examples" / "labelweave-example" / title).read_text()


def test_ci_runs_the_readmes_test_command():
    command = next(line for line in PAGES[0].read_text().splitlines() if "pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text()


def test_every_recipe_is_in_the_methods_table():
    rows = "".join(
        line.split("|")[1]
        for line in (ROOT / "docs" / "methods.md").read_text().splitlines()
        if line.startswith("| `")
    )
    assert [name for name in RECIPES if f"`{name}`" not in rows] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text()


def test_one_version_number():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == lw.__version__
