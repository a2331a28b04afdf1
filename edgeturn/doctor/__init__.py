"""What `edgeturn doctor` checks. Nothing here changes the state folder."""
