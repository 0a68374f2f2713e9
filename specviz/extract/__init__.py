"""Images to features. Importing this package loads no torch; running an encoder does."""
