import re
from pathlib import Path

import pytest

from dsh.spill_policy.preview import preview_text

JUNIT = (Path(__file__).parent / "fixtures" / "junit.xml").read_text(encoding="utf-8")


def pod(n):
    settings = "".join(f"    - name: VAR_{k}\n      value: '{k}'\n" for k in range(14))
    return (
        f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-{n}\nspec:\n  policy: FallbackToLogsOnError\n"
        f"  main:\n    env:\n{settings}    image: shop/{'ledger' if n == 30 else 'web'}:1\n"
        f"status:\n  error: null\n  phase: {'Failed' if n == 60 else 'Running'}\n"
    )


PODS = "items:\n" + "".join("- " + pod(n).replace("\n", "\n  ")[:-2] for n in range(90)) + "kind: List\n"
SECTIONS = "".join(
    f"# The {name} of the shop\n\n{name}:\n"
    + "".join(f"  - name: item{n}\n    size: {n}\n" for n in range(size))
    for name, size in {"services": 300, "volumes": 200, "secrets": 100}.items()
)
SNAPSHOT = (
    "### Page state\n- Page Title: Shop\n\n### Snapshot\n```yaml\n- generic [ref=e1]:\n  - main [ref=e2]:\n"
    + "".join(
        f'    - listitem [ref=e{n}0]:\n      - link "Lamp {n}" [ref=e{n}1]:\n        - /url: /p/{n}\n'
        + "    - alert [ref=e3]: Payment is down\n" * (n == 150)
        for n in range(1, 300)
    )
    + '  - contentinfo [ref=e4]:\n    - link "Terms" [ref=e5]\n```\n'
)
FORMS = {
    "clean": str,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "fenced": lambda text: f"```yaml\n{text}```\n",
    "numbered": lambda text: "".join(f"{n}→{line}\n" for n, line in enumerate(text.split("\n"), 1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_top_levels_of_yaml_have_true_lines_and_counts(form, preview):
    text = FORMS[form](SECTIONS)
    tops = re.findall(r"^(\d+) (\w+): \((\d+)\)", preview(text), re.MULTILINE)
    assert [top[1:] for top in tops] == [("services", "300"), ("volumes", "200"), ("secrets", "100")]
    assert all(f"{name}:" in text.split("\n")[int(line) - 1] for line, name, _ in tops)


@pytest.mark.parametrize("text", [PODS, "---\n".join(map(pod, range(90)))], ids=["a list", "documents"])
def test_a_failed_node_comes_first_with_the_name_of_its_record(text, preview):
    shown = preview(text, 900)
    assert re.search(r"Failures, in at least 1 line:\n.* name: web-60\n \d+ phase: Failed\]", shown)


def test_a_matching_node_is_quoted_under_its_ancestors():
    shown = preview_text(PODS, max_bytes=1200, intent="Which pod runs the ledger image?")
    assert re.search(r"(?s)items:\n.*name: web-30\n  spec:\n.*main:\n.*image: shop/ledger:1\n", shown)


def test_a_junit_report_shows_each_cause_with_its_test(preview):
    shown = preview(JUNIT)
    assert "Failures, in at least 4 elements" in shown
    assert re.search(r'name="test_refund".*\n.*KeyError', shown)
    assert re.search(r'name="test_price\[17\]".*\n.*off by one cent', shown)
    for offset, tag in re.findall(r"byte (\d+) (<\w+)", shown):
        assert JUNIT.encode()[int(offset) :].startswith(tag.encode())


def test_xml_children_are_counted_without_comments_and_character_data(preview):
    item = "<item a='>'><name>lamp</name><!-- <item/> --><![CDATA[<item>]]></item>\n"
    assert "1 <items> (500)" in preview(f"<items>\n{item * 500}</items>\n")


def test_past_the_work_limit_counts_say_at_least_and_failures_are_still_found(preview):
    passed = '<testcase name="passes with a long name" time="0.001"/>\n' * 25_000
    failed = '<testcase name="refund"><failure message="one cent"/></testcase>\n'
    shown = preview(f"<testsuite>\n{passed}{failed}{passed}</testsuite>\n")
    assert "<testsuite> (at least " in shown
    assert re.search(r'25002 <testcase name="refund">\n 25002 <failure message="one cent"/>', shown)


def test_a_snapshot_shows_its_alert_and_its_parts_without_nameless_boxes(preview):
    notes = preview(SNAPSHOT).partition("[Failures")[2]
    assert "Payment is down" in notes
    assert "- main [ref=e2]: (300)" in notes
    assert 'link "Lamp 9" [ref=e91]' in notes
    assert "listitem" not in notes


def test_a_drawn_tree_of_packages_is_outlined(preview):
    text = "shop@1.0.0\n" + "".join(f"├─┬ lib{n}@1.0.0\n│ ├── a@2.0.0\n│ └── b@2.0.0\n" for n in range(200))
    assert "1 shop@1.0.0 (200)\n 2 lib0@1.0.0 (2)\n" in preview(text)


@pytest.mark.parametrize("text", [SECTIONS, JUNIT], ids=["YAML", "XML"])
def test_a_crash_after_a_tree_is_shown(text, preview):
    assert "\nfatal: no route to host\n" in preview(
        f"{text}\nfatal: no route to host\n" + "retrying now\n" * 300
    )


def test_a_list_in_markdown_is_no_tree(draw):
    entries = "".join(f"- [Tools {n}](#tools)\n  - [Lamp {n}](#lamp)\n" for n in range(200))
    assert draw(f"# Index\n\n{entries}\n## Tools\n\nEach tool has a page of its own.\n").kind == "document"


def test_a_log_that_looks_like_yaml_shows_its_failure(preview):
    steps = [f"- task: step{n}\n  host: web\n  rc: 0\n" for n in range(400)]
    steps[200] += "  msg: Could not connect, permission denied\n"
    assert "permission denied" in preview("".join(steps), 700)


@pytest.mark.parametrize("step", ["  ", "\t"])
def test_a_tree_of_bare_words_is_outlined(step, preview):
    text = "".join(f"Window {n}\n  Pane left\n    Button Save\n  Pane right\n" for n in range(200))
    assert "\n41 Window 10 (2)\n" in preview(text.replace("  ", step))


def test_a_failed_record_is_shown_with_its_message(preview):
    records = ["<record><level>INFO</level><message>tick</message></record>\n"] * 400
    records[200] = "<record><level>SEVERE</level><message>disk full</message></record>\n"
    assert "\n 202 <level> SEVERE\n 202 <message> disk full]" in preview(f"<log>\n{''.join(records)}</log>")


def test_a_closing_bracket_is_not_counted_as_a_child():
    hosts = "".join(f"  host{n} {{\n    port {n}\n    tls on\n  }},\n" for n in range(500))
    shown = preview_text(f"hosts {{\n{hosts}}}\n")
    assert "1 hosts { (500)" in shown
    assert not re.search(r"\d+ },", shown)
