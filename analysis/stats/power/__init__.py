"""How many readers and cases? Power from a pilot study, or from stated assumptions."""

from analysis.stats.power.assumed import Assumptions, assumptions_table, power_from_assumptions
from analysis.stats.power.pilot import Pilot, measure_pilot, pilot_table
from analysis.stats.power.sizes import Power

__all__ = [
    "Assumptions",
    "Pilot",
    "Power",
    "assumptions_table",
    "measure_pilot",
    "pilot_table",
    "power_from_assumptions",
]
