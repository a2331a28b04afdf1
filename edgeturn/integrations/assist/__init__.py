"""A Home Assistant voice satellite, as an adapter on the service. Start with `satellite.py`."""
