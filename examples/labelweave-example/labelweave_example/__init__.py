from labelweave.core import Registry, hookimpl


@hookimpl
def labelweave_register(registry: Registry) -> None:
    registry.add_file(__name__)
