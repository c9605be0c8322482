"""YAML 1.2 as plain data: no tag builds an object, and every error is one line with its place."""

import io
import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from mdpgym.errors import InputError
from mdpgym.formats.text import read_text

MAX_BYTES = 1_000_000
MAX_VALUES = 1_000_000  # with every alias written out
MAX_DEPTH = 50


@dataclass(frozen=True)
class Document:
    """`data` is made of dicts, lists and scalars, and is None for an empty file."""

    data: Any
    source: str
    root: Node | None = None

    def line(self, *keys: object) -> int | None:
        """The line of `data[keys[0]][keys[1]]...`, or of the longest part of that path which exists."""
        if (node := self.root) is None:
            return None
        line = node.start_mark.line
        for key in keys:
            if isinstance(node, SequenceNode) and isinstance(key, int) and 0 <= key < len(node.value):
                marked = node = node.value[key]
            elif isinstance(node, MappingNode) and (pairs := [p for p in node.value if p[0].value == str(key)]):
                marked, node = pairs[-1]
            else:
                break
            line = marked.start_mark.line
        return line + 1

    def place(self, *keys: object) -> str:
        """For messages: `model.yaml, line 7`, or the keys where there are no lines."""
        if line := self.line(*keys):
            return f"{self.source}, line {line}"
        return f"{self.source}, at {' > '.join(map(repr, keys))}" if keys else self.source


def read_yaml(path: str | PathLike[str], *, as_typed: bool = False) -> Document:
    return parse_yaml(read_text(path, MAX_BYTES), str(path), as_typed=as_typed)


def parse_yaml(text: str, source: str, *, as_typed: bool = False) -> Document:
    """`source` names the text in errors. With `as_typed` every scalar is a string, so that `007` stays `007`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 2
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            if root is None:
                return Document(None, source)
            _measure(root, source, {}, 0, as_typed)
            return Document(yaml.constructor.construct_document(root), source, root)
    except InputError:
        raise
    except MaxDepthExceededError:
        raise InputError(f"{source} is nested more than {MAX_DEPTH} levels deep.") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f"{source}, line {mark.line + 1}" if mark else source
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{place}: this is not valid YAML: {_one_line(cause)}.") from None
    # The library lets a malformed date, number, key or directive through as one of Python's own errors.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        line = text.count("\n", 0, error.position) + 1 if hasattr(error, "position") else None
        place = f"{source}, line {line}" if line else source
        raise InputError(f"{place}: this is not valid YAML: {_one_line(str(error))}.") from None


def dump_yaml(data: Any) -> str:
    """Plain data, with its keys in their own order."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, stream)
    return stream.getvalue()


def _measure(node: Node, source: str, sizes: dict[int, int], depth: int, as_typed: bool) -> int:
    """How many values `node` stands for. Each alias is measured once, so a bomb is refused before it grows."""
    if id(node) not in sizes:
        place = f"{source}, line {node.start_mark.line + 1}"
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: this contains itself, or is nested more than {MAX_DEPTH} levels deep.")
        if isinstance(node, MappingNode):
            children = [child for pair in node.value for child in pair]
        else:
            children = node.value if isinstance(node, SequenceNode) else []
            if as_typed and isinstance(node.value, str) and node.value != "<<":
                node.tag = "tag:yaml.org,2002:str"
        sizes[id(node)] = 1 + sum(_measure(child, source, sizes, depth + 1, as_typed) for child in children)
        if sizes[id(node)] > MAX_VALUES:
            raise InputError(f"{place}: the aliases here stand for more than {MAX_VALUES:,} values, the limit.")
    return sizes[id(node)]


def _one_line(text: str) -> str:
    return " ".join(text.split())[:200]
