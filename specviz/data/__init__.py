"""Feature sets: reading, storing and splitting them."""
