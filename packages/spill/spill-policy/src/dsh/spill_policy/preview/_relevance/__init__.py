"""Finds the pieces of a text that match what the agent is looking for.

`terms` turns the intent into weighted words, `search` finds them in the bytes, and `ranking` asks the kind
for the pieces around the best hits and scores those. It is lexical and deterministic.
"""

from dsh.spill_policy.preview._relevance.intent import Intent
from dsh.spill_policy.preview._relevance.ranking import NO_MATCHES, Match, Matches, rank

__all__ = ["NO_MATCHES", "Intent", "Match", "Matches", "rank"]
