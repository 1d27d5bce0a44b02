"""The import rules."""

import ast
import re
import sys
from graphlib import TopologicalSorter
from importlib import import_module

import pytest
from helpers import REGISTRY, ROOT

import labelweave
from labelweave import core


def imports(folder):
    """Each import's file, module and name."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((path, node.module, alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name, None) for alias in node.names)


API_PAGE = (ROOT / "docs" / "plugin-api.md").read_text()
NUMERICS = {
    f"labelweave.core.numerics.{module}": re.findall(r"\w+", names)
    for module, names in re.findall(
        r"^\| `(\w+)` \| (.*)", API_PAGE.partition("## Numerics")[2], re.MULTILINE
    )
}


def names_in(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def is_for_parts(module, name):
    if module == "labelweave.core":
        return name in names_in(API_PAGE.partition("## Tier 3")[0]) and name in core.__all__
    if module == "labelweave":
        return name in [*labelweave.__all__, None]
    return module == "labelweave.core.contracts" or name in NUMERICS.get(module, ())


def test_numerics_imports_nothing_else_from_the_project():
    found = imports("core/numerics")
    assert [
        each
        for each in found
        if each[1].startswith("labelweave") and not each[1].startswith("labelweave.core.numerics")
    ] == []


@pytest.mark.parametrize(("folder", "others"), [("core", ("plugins", "app")), ("plugins", ("app",))])
def test_no_room_imports_one_above_it(folder, others):
    through_the_top = [name for name, home in labelweave._HOMES.items() if home.startswith(others)]
    forbidden = tuple(f"labelweave.{other}" for other in others)
    assert [
        (path, module)
        for path, module, name in imports(folder)
        if module.startswith(forbidden) or (module == "labelweave" and name in through_the_top)
    ] == []


def test_there_is_no_import_cycle():
    """Imports inside functions and for type checkers count too."""
    needs = {}
    for folder in "core", "plugins", "app":
        for path, module, name in imports(folder):
            own = ".".join(("labelweave", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(
                ".__init__"
            )
            if module == "labelweave" and name in labelweave._HOMES:
                module = f"labelweave.{labelweave._HOMES[name]}"
            needs.setdefault(own, set()).update([module, f"{module}.{name}"])
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("labelweave.core.parts.interfaces") < order.index("labelweave.core.pipeline.training")


def test_every_plugin_module_is_a_registered_part_or_serves_one():
    needed = {target.partition(":")[0] for targets in REGISTRY.values() for target in targets.values()}
    needed |= {each for _, module, name in imports("plugins") for each in (module, f"{module}.{name}")}
    paths = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "plugins").rglob("[a-z]*.py"))
    assert {".".join(("labelweave", *path.parts)) for path in paths} - needed == set()


def test_built_in_plugins_use_only_what_a_third_party_may():
    ours = [
        each
        for each in imports("plugins")
        if each[1].startswith("labelweave") and not each[1].startswith("labelweave.plugins")
    ]
    assert [each for each in ours if not is_for_parts(*each[1:])] == []


@pytest.mark.parametrize("folder", ["core", "plugins", "app"])
def test_only_four_libraries_are_imported(folder):
    libraries = {module.split(".")[0] for _, module, _ in imports(folder)} - sys.stdlib_module_names
    assert libraries <= {"labelweave", "numpy", "scipy", "pluggy", "yaml", "sklearn"}
    assert {path.name for path, module, _ in imports(folder) if "sklearn" in module} <= {"scikit_learn.py"}


def test_every_public_name_is_documented_and_every_listed_name_exists():
    assert set(core.__all__) - names_in(API_PAGE) == set()
    assert set(labelweave.__all__) - names_in((ROOT / "docs" / "python.md").read_text()) == set()
    assert [
        name
        for module, names in NUMERICS.items()
        for name in names
        if not hasattr(import_module(module), name)
    ] == []


def test_the_example_plugin_needs_only_the_first_tier():
    used = [each for each in imports("examples/labelweave-example") if each[1].split(".")[0] == "labelweave"]
    assert [each for each in used if not is_for_parts(*each[1:])] == []
    assert {name for _, module, name in used if module == "labelweave.core"} <= names_in(
        API_PAGE.partition("## Tier 2")[0]
    )
