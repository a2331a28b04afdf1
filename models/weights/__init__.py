"""The shipped networks; `models/README.md` is their model card."""
