"""The defaults of the options, for the commands that click parses and for those that bypass it."""

CAP = 16_384
CAP_VARIABLE = "DSH_SPILL_MAX_INLINE_BYTES"
MAX_ARTIFACT_BYTES = 2**30
# Claude Code cuts what a failed command printed at 10,000 characters.
PREFIX_CAP = 9_000
SESSION = "cli"
STORE_VARIABLE = "DSH_SPILL_STORE"
