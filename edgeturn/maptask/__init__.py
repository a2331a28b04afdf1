"""Meena et al.'s Map Task in a browser: talk to the engine, record, label, and judge the timing."""
