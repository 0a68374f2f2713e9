"""Settings in, one Analysis out: prepare the rows, fit, certify, diagnose."""
