"""The engine and its turn machine: audio and controls in, events out, no I/O."""
