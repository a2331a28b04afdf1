"""Takes what the loudspeaker played out of the microphone's signal. Start with `canceller.py`."""
