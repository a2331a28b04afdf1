"""A Wyoming speech-to-text server that ends each turn itself."""
