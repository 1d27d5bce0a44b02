"""Names for parts, recipes and studies, gathered from plugins through pluggy."""

import os
import threading
import warnings
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import pluggy

from labelweave import bundled_root
from labelweave.core.errors import LabelweaveWarning, PluginError, SettingError, nearest_name
from labelweave.core.parts.yaml_text import read_yaml

KINDS: dict[str, type] = {}
"""Each kind's interface. An interface enters itself here when it is defined."""
FILE_KINDS = ("recipe", "study")

hookimpl = pluggy.HookimplMarker("labelweave")
_hookspec = pluggy.HookspecMarker("labelweave")


class Hooks:
    @_hookspec
    def labelweave_register(self, registry: "Registry") -> None:
        """Add parts, recipes and studies to the registry."""

    @_hookspec
    def labelweave_fold_done(self, result: Any, done: int, total: int) -> None:
        """Observe the FoldResult of each fold of an evaluation or a study."""


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    target: Any
    provider: str

    @property
    def address(self) -> str:
        return _address(self.target) if isinstance(self.target, type) else str(self.target)

    def load(self) -> Any:
        """The part's class, imported now if need be, or the recipe's or study's file."""
        if self.kind in FILE_KINDS:
            return self.target
        about = f"the {self.kind} {self.name!r} from {self.provider}"
        module, _, attribute = self.address.partition(":")
        try:
            part = self.target if isinstance(self.target, type) else getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{about} cannot be loaded: {type(error).__name__}: {error}") from None
        if not (isinstance(part, type) and issubclass(part, KINDS[self.kind])):
            raise PluginError(f"{about} must be a subclass of labelweave.core.{KINDS[self.kind].__name__}")
        if missing := sorted(getattr(part, "__abstractmethods__", ())):
            raise PluginError(f"{about} must define {', '.join(missing)}")
        return part


def _address(part: type) -> str:
    return f"{part.__module__}:{part.__qualname__}"


class Registry:
    """What `labelweave_register` receives."""

    def __init__(self, provider: str) -> None:
        self.provider = provider
        self.entries: list[Entry] = []

    def add(self, kind: str, name: str, target: Any) -> None:
        """Bind `name` to a class, to "module:Class" for a lazy import, or to a recipe's or study's file."""
        if kind not in (*KINDS, *FILE_KINDS):
            raise PluginError(f"there is no kind {kind!r}. {nearest_name(kind, [*KINDS, *FILE_KINDS])}")
        if not isinstance(name, str):
            raise PluginError(f"the name of a {kind} must be text, not {name!r}")
        if kind in FILE_KINDS and isinstance(target, str):
            target = Path(target)
        self.entries.append(Entry(kind, name, target, self.provider))

    def add_file(self, folder: str | Traversable, name: str = "registry.yaml") -> None:
        """Add a registry file from a package (given by name) or a folder. Its paths start there."""
        root = files(folder) if isinstance(folder, str) else folder
        for kind, targets in read_yaml(root / name).items():
            for key, target in targets.items():
                self.add(kind, key, root / target if kind in FILE_KINDS else target)


class _BuiltIn:
    @hookimpl
    def labelweave_register(self, registry: Registry) -> None:
        registry.add_file(bundled_root())


class Catalogue:
    """Every entry that this process knows."""

    def __init__(self, discover: bool) -> None:
        self.manager = pluggy.PluginManager("labelweave")
        self.manager.add_hookspecs(Hooks)
        self.entries: list[Entry] = []
        self._admit(_BuiltIn(), "labelweave")
        if discover:
            self._discover()

    def _admit(self, plugin: object, provider: str) -> None:
        """Call one plugin's hook by itself, and keep its entries only if all went well."""
        others = self.manager.get_plugins()
        registry = Registry(provider)
        try:
            self.manager.register(plugin)
            self.manager.subset_hook_caller("labelweave_register", others)(registry=registry)
            if not self.manager.get_hookcallers(plugin):
                raise PluginError("it has no function marked with labelweave.core.hookimpl")
        except BaseException:
            if self.manager.is_registered(plugin) and plugin not in others:
                self.manager.unregister(plugin)
            raise
        self.entries += registry.entries

    def _discover(self) -> None:
        from importlib.metadata import entry_points

        # One at a time, since pluggy's own loader stops at the first broken one.
        for point in entry_points(group="labelweave"):
            provider = point.dist.name if point.dist else point.name
            try:
                self._admit(point.load(), provider)
            except (Exception, SystemExit) as error:
                message = f"the plugin {provider} is broken and was skipped: {type(error).__name__}: {error}"
                warnings.warn(" ".join(message.split()), LabelweaveWarning, stacklevel=2)

    def names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries if entry.kind == kind))

    def find(self, kind: str, name: str) -> Entry:
        found = [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]
        if not found:
            raise SettingError(f"there is no {kind} named {name!r}. {nearest_name(name, self.names(kind))}")
        if len(found) > 1:
            raise _duplicate(found[0], found[1])
        return found[0]

    def entry_of(self, part: type) -> Entry | None:
        address = _address(part)
        exact = (entry for entry in self.entries if entry.target is part or entry.target == address)
        # A plugin may register a class through a module that only re-exports it.
        re_exported = (
            entry
            for entry in self.entries
            if entry.address.endswith(f":{part.__name__}")
            and entry.address.split(":")[0].split(".")[0] == part.__module__.split(".")[0]
            and entry.load() is part
        )
        return next(exact, None) or next(re_exported, None)

    def notify_fold(self, result: Any, done: int, total: int) -> None:
        for observer in self.manager.hook.labelweave_fold_done.get_hookimpls():
            others = self.manager.get_plugins() - {observer.plugin}
            try:
                hook = self.manager.subset_hook_caller("labelweave_fold_done", others)
                hook(result=result, done=done, total=total)
            except Exception as error:
                self.manager.unregister(observer.plugin)
                message = f"the plugin {observer.plugin_name} failed while observing a fold: {error!r}"
                warnings.warn(message, LabelweaveWarning, stacklevel=2)


def _duplicate(first: Entry, second: Entry) -> PluginError:
    return PluginError(
        f"the {first.kind} {first.name!r} is provided by both {first.provider} and {second.provider}; "
        "rename or remove one of them"
    )


_lock = threading.RLock()
_catalogue: Catalogue | None = None
_discover: bool | None = None
_registered: list[Entry] = []


def catalogue() -> Catalogue:
    global _catalogue
    with _lock:
        if _catalogue is None:
            discover = not os.environ.get("LABELWEAVE_NO_DISCOVERY") if _discover is None else _discover
            _catalogue = Catalogue(discover)
            _catalogue.entries += _registered
        return _catalogue


def set_discovery(enabled: bool) -> None:
    """Choose whether installed plugin packages are loaded. Call it first, and none is ever imported."""
    global _catalogue, _discover
    with _lock:
        _catalogue, _discover = None, enabled


def register(kind: str, name: str, target: Any) -> None:
    """Name a part, a recipe or a study from within a program, without packaging it."""
    registry = Registry("the calling program")
    registry.add(kind, name, target)
    entry = registry.entries[0]
    entry.load()
    with _lock:
        entries = catalogue().entries
        for other in [other for other in entries if (other.kind, other.name) == (kind, name)]:
            # Running a notebook's cell again redefines the same class.
            if other not in _registered or other.address != entry.address:
                raise _duplicate(other, entry)
            entries.remove(other)
            _registered.remove(other)
        entries.append(entry)
        _registered.append(entry)
