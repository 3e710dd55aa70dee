"""Timeloop's YAML: keys that heed letter case, tags on nodes, anchors that may recur, and `<<<` for a deep merge."""

from collections.abc import Callable, Sequence
from typing import Any

import yaml

from dse.interop.timeloop.section import underscored
from dse.spec.reader import Loader, Reader
from dse.spec.tree import Place, Tree

TAG = "!"  # the key under which a map keeps its tag
INCLUDED = "!included"  # with a number, stands for a value that a template included
_DEEP_MERGE, _NO_MERGE = "<<<", "!nomerge"
_NODE_TAGS = ("!Component", "!Container", "!Hierarchical", "!Parallel", "!Pipelined", "!Nothing")


class _Loader(Loader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # type: ignore[no-untyped-call]
        return super().compose_node(parent, index)


class TimeloopReader(Reader):
    loader = _Loader
    merge_keys = ("<<", _DEEP_MERGE)

    def __init__(self, place_of_line: Callable[[int], Place], included: Sequence[Any] = ()) -> None:
        super().__init__(place_of_line)
        self.included = included
        self.closed: dict[int, Any] = {}  # the values marked `!nomerge`, by identity

    def key(self, written: str) -> str:
        return underscored(written)

    def tagged(self, node: yaml.Node, place: Place, depth: int) -> Any:
        if node.tag == INCLUDED and node.value in map(str, range(len(self.included))):
            return self.counted(self.included[int(node.value)], place, depth)
        if node.tag in _NODE_TAGS:
            tree = self.plain(node, place, depth) if isinstance(node, yaml.MappingNode) else Tree(place)
            tree.put(TAG, node.tag, place)
            return tree
        if node.tag.startswith("!") and node.tag != _NO_MERGE:
            raise place.error("", f"unknown tag `{node.tag}`; use one of {', '.join(_NODE_TAGS)}")
        value = self.plain(node, place, depth)
        if node.tag == _NO_MERGE:
            self.closed[id(value)] = value
        return value

    def counted(self, value: Any, place: Place, depth: int) -> Any:
        self.count(place, depth)
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.counted(item, place, depth + 1)
        return value

    def merge(self, tree: Tree, base: Tree, merge_key: str) -> None:
        """In a deep merge, maps merge and lists join."""
        for key, ours in tree.items():
            if merge_key != _DEEP_MERGE or id(ours) in self.closed:
                continue
            if isinstance(ours, Tree) and isinstance(base.get(key), Tree):
                tree[key] = ours.derive()
                self.merge(tree[key], base[key], merge_key)
            elif isinstance(ours, list) and isinstance(base.get(key), list):
                tree[key] = ours + base[key]
        super().merge(tree, base, merge_key)
