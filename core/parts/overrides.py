"""Changing settings by path, for --set, set_params and grids."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, TypeVar

from labelweave.core.errors import SettingConflict, SettingError, listed, nearest_name, under_key

AnySettings = TypeVar("AnySettings")
Path = tuple[str, ...]
MAX_GRID_POINTS = 10_000


def _is_settings(node: Any) -> bool:
    """By its shape, since `Settings` is built on this module."""
    return hasattr(node, "spelt_out") and not isinstance(node, type)


def _children(node: Any) -> dict[str, Any]:
    if _is_settings(node):
        return dict(node.get_params())
    if isinstance(node, tuple):
        return {str(place): item for place, item in enumerate(node)}
    return dict(node) if isinstance(node, dict) else {}


def walk_settings(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, child in _children(node).items():
        yield (*path, key), child
        yield from walk_settings(child, (*path, key))


def _full_path(settings: Any, text: str) -> Path:
    """A path may leave out its start, where what remains names one setting only."""
    path = tuple(text.split("."))
    if path[0] in settings.get_params():
        return path
    ending = path[:-1] if path[-1] == "use" else path
    everywhere = [found for found, _ in walk_settings(settings)]
    matches = [found for found in everywhere if found[-len(ending) :] == ending]
    if len(matches) > 1:
        raise SettingError(f"could mean {listed('.'.join(match) for match in matches)}", text)
    if not matches:
        raise SettingError(f"unknown key. {nearest_name(path[0], {found[-1] for found in everywhere})}", text)
    return matches[0] + path[len(ending) :]


def override(settings: AnySettings, changes: Mapping[str, Any]) -> AnySettings:
    """A copy with each dotted path set to its value. The changes are validated together."""
    paths = {_full_path(settings, text): value for text, value in changes.items()}
    changed: AnySettings = _apply(settings, paths)
    return changed


def _apply(node: Any, changes: dict[Path, Any]) -> Any:
    if () in changes:
        node = changes[()]
        changes = {path: value for path, value in changes.items() if path}
    if not changes:
        return node
    if ("use",) in changes and not isinstance(node, dict):
        node = {}  # Another part starts from its own defaults.
    if isinstance(node, str):
        node = {"use": node}
    if hasattr(node, "set_params") and not _is_settings(node):  # Another library's estimator.
        from copy import deepcopy

        return deepcopy(node).set_params(**{"__".join(path): value for path, value in changes.items()})
    children = _children(node)
    for key in dict.fromkeys(path[0] for path in changes):
        if key not in children and not isinstance(node, dict | None):
            raise SettingError(f"unknown key. {nearest_name(key, children)}", key)
        with under_key(key):
            inner = {path[1:]: value for path, value in changes.items() if path[0] == key}
            children[key] = _apply(children.get(key), inner)
    if _is_settings(node):
        return dataclasses.replace(node, **children)
    return tuple(children.values()) if isinstance(node, tuple) else children


def grid_points(
    settings: AnySettings, grid: Mapping[str, Sequence[Any]]
) -> list[tuple[dict[str, Any], AnySettings]]:
    """Each combination of the grid's values with its settings, except those that conflict."""
    if not 0 < (count := prod(map(len, grid.values()))) <= MAX_GRID_POINTS:
        raise SettingError(f"a grid must have 1 to {MAX_GRID_POINTS:,} points, not {count:,}")
    points, conflict = [], None
    for values in product(*grid.values()):
        point = dict(zip(grid, values))
        try:
            points.append((point, override(settings, point)))
        except SettingConflict as error:
            conflict = error
    if conflict and not points:
        raise conflict
    return points
