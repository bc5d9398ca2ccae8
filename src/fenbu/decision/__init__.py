"""Choosing an action under uncertainty, and what it is worth to know more first."""

from fenbu.decision.analysis import Analysis, analyze
from fenbu.decision.network import analyze_network
from fenbu.decision.sensitivity import BreakEven, Swing
from fenbu.decision.strategies import Strategy

__all__ = ["Analysis", "BreakEven", "Strategy", "Swing", "analyze", "analyze_network"]
