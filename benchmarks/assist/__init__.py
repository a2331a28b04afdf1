"""The satellite against Home Assistant's real core. `make assist` installs that, and runs this."""
