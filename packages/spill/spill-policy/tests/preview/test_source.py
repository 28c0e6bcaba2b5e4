import argparse
import ast
import inspect
import re

import pytest

from dsh.spill_policy.preview import preview_text

ARGPARSE = inspect.getsource(argparse)
NUMBERINGS = {
    "bare": "{line}",
    "cat -n": "{n:6}\t{line}",
    "arrow": "{n:>5}→{line}",
    "grep -n": "{n}:{line}",
    "bar": "{n:4} | {line}",
    "L": "L{n}: {line}",
}


def numbered_as(style, text, first=1):
    lines = enumerate(text.splitlines(), first)
    return "".join(NUMBERINGS[style].format(n=n, line=line) + "\n" for n, line in lines)


def outline_of(shown):
    block = re.search(r"^\[Outline of .*\n((?s:.*?))\]\n(?!\s*\d+ \w)", shown, re.M)[1]
    return {int(number): label for number, label in re.findall(r"^ *(\d+) (.*)$", block, re.M)}


@pytest.mark.parametrize("style", NUMBERINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_outline_has_every_definition_that_pythons_parser_finds(style, newline):
    kinds = ast.FunctionDef | ast.ClassDef
    expected = {node.lineno: node.name for node in ast.walk(ast.parse(ARGPARSE)) if isinstance(node, kinds)}
    shown = preview_text(numbered_as(style, ARGPARSE).replace("\n", newline), max_bytes=7000)
    assert f"[Outline of {len(expected)} definitions, by line:" in shown
    assert {line: label.split()[-1] for line, label in outline_of(shown).items()} == expected


def test_a_tools_own_line_numbers_are_kept():
    shown = preview_text("Part of a file:\n" + numbered_as("cat -n", ARGPARSE, 1001))
    line = ARGPARSE[: ARGPARSE.index("class HelpFormatter")].count("\n") + 1001
    assert "by line of the file (-999 in the saved text):" in shown
    assert outline_of(shown)[line] == "class HelpFormatter"


def test_a_tight_outline_keeps_the_outer_definitions_and_counts_the_rest():
    shown = preview_text(ARGPARSE, max_bytes=1400)
    listed, total = outline_of(shown), int(re.search(r"Outline of (\d+)", shown)[1])
    assert {f"class {name}" for name in re.findall(r"^class (\w+)", ARGPARSE, re.M)} <= set(listed.values())
    assert f"\nand {total - len(listed)} more definitions]" in shown


# A line that opens a definition ends with `@`.
LANGUAGES = {
    "Python": '''
class Cart(Base):@
    """def not_this(): pass"""
    async def total(@
        self, tax
    ):
        def inner():@
            call(tax)
''',
    "TypeScript": """
export default class Cart<T> extends Base {@
  private async total(tax: number): Promise<number> {@
    if (tax) {
      call(tax);
    }
  }
  delete(id) {@
  }
}
export const add = async (a, b) => {@
};
Cart.prototype.empty = function () {@
};
/* function not_this() { */
interface Priced {@
  price(): number;@
}
""",
    "Go": """
type Cart struct {@
\titems []Item
}
func (c *Cart) Total(tax int) (int, error) {@
\tgo func() {
\t}()
}
func Map[T any](in []T) {@
}
""",
    "Rust": """
pub(crate) struct Cart<'a> {@
}
impl<'a> Display for Cart<'a> {@
    pub async fn total<T>(&self) -> u32@
    where
        T: Sized,
    {
        match call(1) {
        }
    }
}
""",
    "Java": """
public final class Cart implements Priced {@
    private final Map<String, Item> items = new HashMap<>();
    @Override
    public <T> List<T> total(int tax)@
            throws IOException {
        for (Item item : items) {
        }
    }
    abstract void empty();@
}
""",
    "C": """
static const char *
name_of(struct cart *cart)@
{
#ifdef DEBUG
\twhile (next(cart)) {
\t}
#endif
}
struct cart {@
};
""",
    "C++": """
namespace shop {@
Cart::Cart(int size)@
    : size_(size) {
}
bool Cart::operator==(const Cart& other) const {@
  return call(other);
}
}
""",
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_definitions_are_found_and_statements_are_not(language):
    lines = LANGUAGES[language].split("\n")
    text = "\n".join(line.removesuffix("@") for line in lines) + "count = call(1);\n" * 400
    expected = {n: line.strip(" @{:") for n, line in enumerate(lines, 1) if line.endswith("@")}
    assert outline_of(preview_text(text, max_bytes=2000)) == expected


def quoted_lines(shown, numbered):
    return numbered(re.sub(r"^\[(?:Outline(?s:.*?)|\d+ of at least .*)\]\n", "", shown, flags=re.M))


def test_a_named_method_is_quoted_exactly_under_its_class(numbered):
    lines, start = inspect.getsourcelines(argparse.ArgumentParser._check_value)
    kept = quoted_lines(preview_text(ARGPARSE, max_bytes=3000, intent="_check_value is wrong"), numbered)
    assert kept == {number: ARGPARSE.split("\n")[number - 1] for number in kept}
    assert {inspect.getsourcelines(argparse.ArgumentParser)[1], *range(start, start + len(lines))} <= set(
        kept
    )


def shop(**bodies):
    """Forty classes with the same two methods, which have the given bodies in the twentieth."""
    usual = "".join(f"        step_{n} = work(self, {n})\n" for n in range(8))
    return "".join(
        f"class Shop{chr(65 + n // 26)}{chr(97 + n % 26)}:\n"
        + "".join(
            f"    def {name}(self):\n{bodies.get(name, usual) if n == 20 else usual}\n"
            for name in ("buy", "sell")
        )
        for n in range(40)
    )


def test_a_class_that_is_named_decides_between_methods_of_one_name():
    assert "return 20" in preview_text(
        shop(sell="        return 20\n"), max_bytes=700, intent="fix ShopAu.sell"
    )


def test_a_line_number_in_the_intent_is_a_match():
    text = shop(buy="        return 20\n")
    line = text[: text.index("return 20")].count("\n") + 1
    assert "return 20" in preview_text(text, max_bytes=700, intent=f"It breaks at line {line}")


def test_a_docstring_gives_way_to_the_code():
    docstring = '        """' + "The refund is worked out here, and only here.\n        " * 9 + '"""\n'
    code = "".join(f"        part_{n} = share(self, {n})\n" for n in range(15))
    shown = preview_text(shop(buy=docstring + code), max_bytes=1100, intent="refund")
    assert code in shown
    assert "only here" not in shown


def test_a_file_past_the_limit_says_that_its_outline_is_partial_and_still_finds_a_function():
    text = ARGPARSE * 6 + "class Late:\n    def refund_zebra(self):\n        return 1\n" + ARGPARSE
    assert "definitions at the start; more follow" in preview_text(text)
    assert "class Late:\n    def refund_zebra(self):\n        return 1\n" in preview_text(
        text, intent="refund_zebra"
    )


def test_lines_that_end_with_cr_alone_get_the_same_outline_and_true_markers():
    shown = preview_text(ARGPARSE.replace("\n", "\r"), max_bytes=7000)
    assert outline_of(shown) == outline_of(preview_text(ARGPARSE, max_bytes=7000))
    assert "Lines end with CR alone" in shown
    assert re.findall(r"\[\.\.\. bytes \d+-\d+, in (.*) \.\.\.\]", shown) == ["line 1"]
