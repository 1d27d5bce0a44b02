"""What people run: commands, explanations, studies and reports. It may import anything."""

if __name__ != "labelweave.app":  # Under a second name, every class would exist twice.
    raise ImportError("import this package as labelweave.app")
