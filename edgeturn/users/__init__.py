"""What is learned about each user, and where it is kept."""
