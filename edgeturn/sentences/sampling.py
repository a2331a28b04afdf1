"""Random sentences of a grammar, and all of its phrases."""

import random
from collections.abc import Iterator

from edgeturn.sentences.nodes import Choice, Node, Sequence, Trie, Unspoken, Wildcard, Words


def sample(node: Node, rng: random.Random, wildcard: str = "something") -> str:
    """With numbers in words, if the language has them."""
    return " ".join("".join(_pieces(node, rng, wildcard)).split())


def all_phrases(nodes: list[Node]) -> set[str]:
    """Every spelling of every word and list entry. A shared rule is visited once."""
    phrases: set[str] = set()
    seen, todo = set(nodes), list(nodes)
    while todo:
        node = todo.pop()
        if isinstance(node, Sequence | Choice):
            todo += set(node.items) - seen
            seen.update(node.items)
        elif isinstance(node, Words) and isinstance(node.root, Trie):
            phrases.update(key if way.respelled else way.text for key, way in node.root.entries)
    return phrases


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
    elif isinstance(node, Words):
        digits = node.root
        while not digits.phrases:
            digits = rng.choice(list(digits.children.values()))
        yield digits.phrases[0].text
    elif isinstance(node, Wildcard):
        yield wildcard


def _is_digits(node: Node) -> bool:
    return isinstance(node, Words) and not isinstance(node.root, Trie)
