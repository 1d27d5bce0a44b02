"""The import rules."""

import ast
import re
import sys

import pytest
from helpers import ROOT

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


def is_public(module, name):
    if module in ("labelweave", "labelweave.core"):
        return name in [*sys.modules[module].__all__, "__version__", None]
    return module == "labelweave.core.contracts" or (
        module.startswith("labelweave.core.numerics.") and name[0] != "_"
    )


def test_numerics_imports_nothing_else_from_the_project():
    found = imports("core/numerics")
    assert [
        each
        for each in found
        if each[1].startswith("labelweave") and not each[1].startswith("labelweave.core.numerics")
    ] == []


def test_core_never_imports_plugins():
    through_the_top = [name for name, home in labelweave._HOMES.items() if home.startswith("app")]
    assert [each for each in imports("core") if "plugins" in each[1] or each[2] in through_the_top] == []


def test_built_in_plugins_use_only_what_a_third_party_may():
    ours = [
        each
        for each in imports("plugins")
        if each[1].startswith("labelweave") and not each[1].startswith("labelweave.plugins")
    ]
    assert [each for each in ours if not is_public(*each[1:])] == []


@pytest.mark.parametrize("folder", ["core", "plugins", "app"])
def test_only_four_libraries_are_imported(folder):
    libraries = {module.split(".")[0] for _, module, _ in imports(folder)} - sys.stdlib_module_names
    assert libraries <= {"labelweave", "numpy", "scipy", "pluggy", "yaml", "sklearn"}
    assert [path.name for path, module, _ in imports(folder) if "sklearn" in module] in (
        [],
        ["estimator.py"] * 4,
    )


def test_every_public_name_is_documented_and_the_example_uses_no_other():
    documented = set(
        re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "python.md").read_text())))
    )
    assert set(core.__all__ + labelweave.__all__) - documented == set()
    used = [each for each in imports("examples/labelweave-example") if each[1].split(".")[0] == "labelweave"]
    assert [each for each in used if not is_public(*each[1:]) or each[2] not in {*documented, None}] == []
