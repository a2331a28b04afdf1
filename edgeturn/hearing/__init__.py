"""From blocks of audio to stretches of one user's speech. `chain.py` puts the stages in order."""
