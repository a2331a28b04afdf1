"""Scoring and drawing the engine's decisions on recordings."""
