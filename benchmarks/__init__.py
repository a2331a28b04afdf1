"""edgeturn beside its peers. `python -m benchmarks` measures costs; other modules, decisions."""

import edgeturn  # noqa: F401 (imported before numpy, it keeps the peers to one thread too)
