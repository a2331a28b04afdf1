"""The engine between a microphone and a broker."""
