"""Settings in, results out. Ablations, comparison and diagnosis are uses of the one pipeline."""
