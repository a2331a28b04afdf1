"""The engine between a microphone and a broker. `loop.py` ties it together."""
