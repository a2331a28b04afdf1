"""Thin adapters to other systems, of which the engine knows nothing."""
