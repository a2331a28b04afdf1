"""Many texts for one piece of audio, which share the decoder's cache and its calls."""

from edgeturn.recognizers.moonshine_network import END, START, Encoding, Floats, Network, Trunk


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
        """Each text's log probability by the decoder's internal language model.

        For that the decoder is given only the audio's mean, in which no word can be heard.
        """
        encoding = self.trunk.encoding
        mean = {
            name: kv.mean(axis=2, keepdims=True) for name, kv in encoding.keys_and_values.items()
        }
        prefixes = [[(START, *text[:at]) for at in range(len(text) + 1)] for text in texts]
        distinct = dict.fromkeys(prefix for each in prefixes for prefix in each)
        nodes = {prefix: node for node, prefix in enumerate(distinct)}
        paths = [[nodes[prefix[: at + 1]] for at in range(len(prefix))] for prefix in nodes]
        tokens = [prefix[-1] for prefix in nodes]
        rows = self.network.steps(Encoding(encoding.states, mean), [], tokens, paths)[0]
        return [
            float(rows[[nodes[prefix] for prefix in each], [*text, END]].sum())
            for text, each in zip(texts, prefixes, strict=True)
        ]
