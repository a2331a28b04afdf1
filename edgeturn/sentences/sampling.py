"""Random sentences of a grammar, and all of its phrases."""

import random
from collections.abc import Iterator

from edgeturn.sentences.nodes import Choice, Node, Sequence, Trie, Unspoken, Wildcard, Words


def sample(node: Node, rng: random.Random, wildcard: str = "something") -> str:
    """With numbers in words."""
    return " ".join("".join(_pieces(node, rng, wildcard)).split())


def all_keys(nodes: list[Node]) -> set[str]:
    """Every spelling of every word and list entry. A shared rule is visited once."""
    keys: set[str] = set()
    seen, todo = set(nodes), list(nodes)
    while todo:
        node = todo.pop()
        if isinstance(node, Sequence | Choice):
            todo += set(node.items) - seen
            seen.update(node.items)
        elif isinstance(node, Words) and isinstance(node.root, Trie):
            keys.update(key for key, _ in node.root.entries)
    return keys


def _pieces(node: Node, rng: random.Random, wildcard: str) -> Iterator[str]:
    if isinstance(node, Sequence):
        for item in node.items:
            yield from _pieces(item, rng, wildcard)
    elif isinstance(node, Choice):
        spelled = [each for each in node.items if not _is_digits(each)]
        yield from _pieces(rng.choice(spelled or node.items), rng, wildcard)
    elif isinstance(node, Unspoken):
        yield node.text
    elif isinstance(node, Words) and isinstance(node.root, Trie):
        yield rng.choice(node.root.entries)[1].text
    elif isinstance(node, Wildcard | Words):
        yield wildcard


def _is_digits(node: Node) -> bool:
    return isinstance(node, Words) and not isinstance(node.root, Trie)
