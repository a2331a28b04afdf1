"""The wake word: microWakeWord's models, and what edgeturn makes of their probabilities."""
