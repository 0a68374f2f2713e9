"""The maths: arrays in, results out. docs/method.md states it and docs/proofs.md proves it."""
