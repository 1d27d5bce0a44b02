"""Cells whose meaning a file's header declares."""


class DeclaredValue(str):
    """One of the values that a header lists for a column. It differs from every other, however alike they look."""

    __slots__ = ()


class DeclaredDate(str):
    """A date that was read by its declared format, and is now spelt as in ISO 8601."""

    as_typed: str
