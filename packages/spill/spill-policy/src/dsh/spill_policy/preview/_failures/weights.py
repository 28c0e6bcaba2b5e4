"""Every tuned weight for logs, each with its reason. scripts/score_previews.py measures a change."""

from typing import NamedTuple


class Weights(NamedTuple):
    # How likely the line is to report a failure.
    diagnostic: float = 1.0  # a tool's own format for an error
    summary: float = 0.7  # counts of failures give the extent, not the cause
    failure_word: float = 0.6  # such words also occur in messages that were expected
    inability: float = 0.4  # "could not" is as often followed by a fallback
    red: float = 0.4  # red text marks an error in any language
    located: float = 0.3  # a linter's finding, which may or may not fail the run
    follow_up: float = 0.3  # a wrapper saying that something below it failed
    weak_word: float = 0.25
    warning: float = 0.12  # builds that succeed are full of them
    odd: float = 0.08  # the only line of its shape, after one of a shape that is seen ...
    odd_count: int = 20  # ... this often

    # What is left of a failure's worth at the next line, by that line's role.
    down_detail: float = 0.97  # indented and quoted lines belong to the message above
    body_lines: int = 2  # so do the first few, however they look
    down_frame: float = 0.94  # the first frames of a stack say the most
    down_plain: float = 0.88
    down_blank: float = 0.92
    down_routine: float = 0.3  # the run has moved on
    down_part: float = 0.8  # the next part of a long line
    down_bytes: float = 70  # a longer line counts as several
    up_frame: float = 0.92  # Python prints the frames before the message
    up_detail: float = 0.88  # pytest and Node print the source before it
    up_blank: float = 0.8
    up_plain: float = 0.7  # the line just above may name the test or the file

    # Where a line stands.
    ending: float = 0.6  # the last lines before a failed exit matter, whatever they say
    ending_bytes: float = 1800  # ... and that fades over this much text
    bare_ending_bytes: float = 600  # ... or this much, where no runner marks the exit
    far: float = 0.55  # the floor for a failure far above the exit
    far_bytes: float = 12_000
    other_step: float = 0.3  # a step that succeeded, or clean-up after the failure
    later_step: float = 0.6  # later steps often fail because the first did
    command: float = 0.6  # the command of the step that failed
    title: float = 0.3  # the name of the job
    opening: float = 0.15  # the first lines say what ran
    opening_bytes: float = 250
    closing: float = 0.12  # the last lines, when they come after the exit
    closing_bytes: float = 300
    filler: float = 0.01  # room that is left over goes to the two ends
    filler_bytes: float = 1000
    routine: float = 0.4  # a run of progress lines says little, wherever it stands

    # What a failure adds to the others.
    common: float = 0.15  # exponent: a message that is printed often is seldom the cause
    common_count: int = 4  # but retries and summaries print the cause a few times
    alike: float = 0.1  # exponent: the nth that differs only in its digits
    same_kind: float = 0.08  # exponent: a few whole failures beat the headings of many
    duplicate: float = 0.3  # the same words again
    long: float = 0.3  # exponent: a long line displaces several short ones
    long_bytes: float = 120

    # Layout.
    new_piece: float = 0.05  # under this, a line is not worth a gap marker of its own
    stamp_share: float = 0.15  # timestamps crowd out content above this share of the bytes

    # Whether a text is a log at all, by shares of its sampled lines.
    log_share: float = 0.04  # marks that only a running program leaves
    document_share: float = 0.3  # source, markup or sentences
    mixed_share: float = 0.1  # above this much of those, a mere failure word does not make a log
    prose_bytes: int = 45  # a shorter sentence may be a message
    generated_share: float = 0.25  # with fewer distinct lines than this, the text is generated
    quoting_share: float = 0.3  # with this many log lines for each source line, it is a log


WEIGHTS = Weights()
