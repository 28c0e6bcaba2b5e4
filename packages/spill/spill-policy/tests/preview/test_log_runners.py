"""What CI runners write around a job's output, and what an intent adds to a log."""

import re

import pytest

from dsh.spill_policy.preview import preview_text


def chatter(count, start=0):
    names = (str(n).translate(str.maketrans("0123456789", "kpiourmnst")) for n in range(start, start + count))
    return "".join(f"moved the crate {name} to shelf {name}\n" for name in names)


UNFORMATTED = "these files are not formatted:\nsrc/cart.c\n"
JOBS = {
    "GitHub Actions": (
        "Current runner version: '2.320.0'\n##[group]Run make\n##[endgroup]\n{before}##[group]Run ./format\n"
        "./format\nshell: bash\nenv:\n  ON_ERROR: fail\n##[endgroup]\n{failure}##[debug]Exit\n"
        "##[error]Process completed with exit code 1.\n{after}Cleaning up orphan processes\n"
    ),
    "Travis CI": (
        "travis_fold:start:info\nWorker information\n{before}travis_time:start:1\n$ ./format\n{failure}"
        'travis_time:end:1\nThe command "./format" exited with 1.\n{after}Done. Your build exited with 1.\n'
    ),
    "Jenkins, post actions": (
        "Started by timer\n[Pipeline] sh\n{before}[Pipeline] sh\n+ ./format\n{failure}[Pipeline] }}\n"
        "[Pipeline] {{ (Declarative: Post Actions)\n{after}[Pipeline] End of Pipeline\n"
        "ERROR: script returned exit code 1\nFinished: FAILURE\n"
    ),
    "Jenkins, skipped stages": (
        "Started by timer\n{before}+ ./format\n{failure}[Pipeline] // stage\n"
        'Stage "Ship" skipped due to earlier failure(s)\n{after}Finished: FAILURE\n'
    ),
    "Jenkins, freestyle": (
        "Started by timer\n{before}+ ./format\n{failure}"
        "Build step 'Execute shell' marked build as failure\n{after}Finished: FAILURE\n"
    ),
}


@pytest.mark.parametrize("runner", JOBS)
def test_the_end_of_the_failed_step_is_shown_without_the_runners_bookkeeping(runner, preview, numbered):
    log = JOBS[runner].format(before=chatter(2000), failure=UNFORMATTED, after=chatter(2000, 2000))
    shown = preview(log, 1000)
    assert UNFORMATTED in shown
    assert "./format" in shown
    assert not re.search(r"##\[(endgroup|debug)|travis_|\[Pipeline\] (?!\{ \()|ON_ERROR", shown)
    assert all(line == log.split("\n")[number - 1] for number, line in numbered(shown).items())


def test_output_in_a_group_that_the_job_named_run_is_kept(preview):
    log = f"{chatter(500)}##[group]Run tests\nenv:\nerror: no dock\n##[endgroup]\n{chatter(500, 500)}"
    assert "\nerror: no dock\n" in preview(log)


def test_a_match_of_the_intent_is_shown_as_a_terminal_would_after_the_failure():
    match = "10%\r\x1b[32mmoved the zeppelin\x1b[0m to ^[[1mthe roof\n"
    log = chatter(3000) + match + chatter(3000, 3000) + "error: no dock\n" + chatter(3000, 6000)
    shown = preview_text(log, max_bytes=2000, intent="Where did the zeppelin go?")
    assert "\nmoved the zeppelin to the roof\n" in shown
    assert "\nerror: no dock\n" in shown
