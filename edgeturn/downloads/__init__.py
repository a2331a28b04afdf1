"""Fetches and installs models. Nothing that recognises speech imports this."""
