"""The defaults of the options, for the commands that click parses and for those that bypass it."""

CAP = 16_384
MAX_ARTIFACT_BYTES = 2**30
SESSION = "cli"
STORE_VARIABLE = "DSH_SPILL_STORE"
