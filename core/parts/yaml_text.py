"""YAML as plain data: no tags, no repeated keys, and bounded size."""

import re
from importlib.resources.abc import Traversable
from typing import Any

import yaml

from labelweave.core.errors import LabelweaveError

MAX_BYTES = 2**18
MAX_DEPTH = 40
MAX_VALUES = 50_000
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars: 1e-3 is a number, and no, 010 and 2024-01-01 mean what they say."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if getattr(event, "tag", None):
            raise _refusal("YAML tags are not allowed", event)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise _refusal(f"nesting may be at most {MAX_DEPTH} deep", event)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,30})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"^({_pattern})$"), None)


def _refusal(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)


def _audit(root: yaml.Node) -> None:
    """Walk the tree with its aliases expanded, so that neither a loop nor a bomb gets built."""
    stack, seen = [(root, 0)], 0
    while stack:
        node, depth = stack.pop()
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children, keys = [value for _, value in node.value], set()
            for key, _ in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise _refusal("a key must be a plain name", key)
                if key.value in keys:
                    raise _refusal(f"the key {key.value!r} appears twice", key)
                keys.add(key.value)
        seen += len(children)
        if seen > MAX_VALUES or depth > MAX_DEPTH:
            raise _refusal(f"aliases may expand to at most {MAX_VALUES:,} values, {MAX_DEPTH} deep", node)
        stack.extend((child, depth + 1) for child in children)


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _audit(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise LabelweaveError(f"{origin}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise LabelweaveError(f"{origin}: not valid UTF-8 YAML: {str(error).splitlines()[0]}") from None


def read_yaml(file: Traversable) -> Any:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise LabelweaveError(f"{file}: cannot be read: {error.strerror or error}") from None
    if len(content) > MAX_BYTES:
        raise LabelweaveError(f"{file}: a YAML file may hold at most {MAX_BYTES >> 10} KiB")
    return parse_yaml(content, str(file))
