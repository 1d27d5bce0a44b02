"""Where in a plugin's own code a failure arose."""

import inspect
import sys
import traceback

from labelweave.core.parts.overrides import walk_settings
from labelweave.core.parts.settings import Part, Settings

_NOT_PLUGINS = {"labelweave", "numpy", "scipy", *sys.stdlib_module_names}


def plugin_place(error: BaseException | None, settings: Settings) -> str | None:
    """The plugin's last line on the way to `error`. Failing that, where the plugin parts in `settings` are defined."""
    places: dict[str, str] = {}
    for frame, line in traceback.walk_tb(error.__traceback__ if error else None):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in _NOT_PLUGINS and frame.f_code.co_filename != "<string>":
            places[package] = f"at {frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"
    if places:  # Packages after the first are libraries that the plugin called.
        return next(iter(places.values()))
    parts = [settings, *(part for _, part in walk_settings(settings))]
    classes = dict.fromkeys(type(part) for part in parts if isinstance(part, Part))
    foreign = (part for part in classes if part.__module__.partition(".")[0] != "labelweave")
    return "; ".join(map(_definition, foreign)) or None


def _definition(part: type) -> str:
    try:
        return f"{part.__name__} is at {inspect.getfile(part)}, line {inspect.getsourcelines(part)[1]}"
    except (OSError, TypeError):  # Typed at a prompt, it has no file.
        return f"{part.__name__} is in {part.__module__}"


def with_places(error: BaseException) -> str:
    """An error's message, with the places that were noted on it."""
    return str(error) + "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
