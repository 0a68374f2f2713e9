"""What runs many analyses, and the cache that they share."""
