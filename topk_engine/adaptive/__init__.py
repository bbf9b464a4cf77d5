"""The default strategy: a model plans, and a separate verifier proves."""

from topk_engine.adaptive.strategy import Adaptive

__all__ = ["Adaptive"]
