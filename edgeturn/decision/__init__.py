"""Whether a turn is over: cues, the networks that read them, and the wait that follows."""
