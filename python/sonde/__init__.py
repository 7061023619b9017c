"""Marks steps and ranges for sonde, profiles a part of a program, and reads verdicts.

The markers do nothing outside `sonde run`, so they can stay in a program.
"""

from sonde._markers import range, step
from sonde._profiler import profile
from sonde._report import Finding, Report, Slow, Variable, report
from sonde._tool import SondeError
from sonde._watch import watch

__all__ = [
    "Finding",
    "Report",
    "Slow",
    "SondeError",
    "Variable",
    "profile",
    "range",
    "report",
    "step",
    "watch",
]
