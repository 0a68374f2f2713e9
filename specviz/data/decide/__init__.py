"""Reading, step 2: decide what each listed array is. Where two readings are plausible, refuse."""

from specviz.data.decide.decider import decide

__all__ = ["decide"]
