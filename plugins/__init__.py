"""The built-in parts. They use only what a third party may use."""

if __name__ != "labelweave.plugins":  # Under a second name, every class would exist twice.
    raise ImportError("import this package as labelweave.plugins")
