"""How likely each sort of line is to report a failure, from 0 to 1. The log preview ranks lines by these."""

ERROR = 1.0  # a tool's own format for an error; the unit of the scale
TOTALS = 0.7  # a count of failures gives the extent, not the cause
WORD = 0.6  # words such as "failed" also occur in messages that were expected
HINT = 0.3  # red text, a place in a file, a word such as "cannot", or a tool saying that another failed
WARNING = 0.2  # builds that succeed are full of them
