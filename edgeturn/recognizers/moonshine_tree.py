"""Many texts for one piece of audio, which share the decoder's cache and its calls."""

from edgeturn.recognizers.moonshine_network import END, Floats, Network, Trunk


class Tree:
    """A node is a token that the decoder has read. Node 0 is the start; the free text's follow."""

    def __init__(self, network: Network, trunk: Trunk) -> None:
        self.network, self.trunk = network, trunk
        self._past = trunk.past
        self._paths = [list(range(node + 1)) for node in range(len(trunk.rows))]

    def grow(self, branches: list[tuple[int, int]]) -> tuple[range, Floats]:
        """Adds each token after its node. Gives the new nodes, and the scores after each."""
        nodes = range(len(self._paths), len(self._paths) + len(branches))
        paths = [[*self._paths[at], node] for node, (at, _) in zip(nodes, branches, strict=True)]
        tokens = [token for _, token in branches]
        rows, _, *self._past = self.network.steps(self.trunk.encoding, self._past, tokens, paths)
        self._paths += paths
        return nodes, rows

    def language_scores(self, texts: list[tuple[int, ...]]) -> list[float]:
        """Each whole text's log probability by the decoder's internal language model."""
        return self.network.scores(self.trunk.encoding.blurred(), [(*text, END) for text in texts])
