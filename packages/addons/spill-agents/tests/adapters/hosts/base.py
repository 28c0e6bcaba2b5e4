"""The interface that the tests use for every framework, and the script that plays the model."""

import asyncio
import base64
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

from dsh.spill_agents import SpillTools
from dsh.spill_policy import SpillPolicy

PNG = b"\x89PNG\r\n\x1a\n" + bytes(30_000)
PNG_URL = "data:image/png;base64," + base64.b64encode(PNG).decode()
EVENTS = []
"""What `on_spill` has reported in the current test."""


@dataclass
class Seen:
    """One tool result, as the model got it."""

    text: str
    is_error: bool = False
    images: int = 0
    call_id: str = field(default="", compare=False)

    @property
    def size(self):
        return len(self.text.encode())

    @property
    def locators(self):
        """The reported locators that this result gives the model."""
        reported = [ref.locator for event in EVENTS for ref in event.refs]
        return [locator for locator in reported if f"Full text: {locator}" in self.text]

    @property
    def saved(self):
        [locator] = self.locators
        return Path(locator).read_bytes().decode()


@dataclass(repr=False)  # LangChain prints the model's fields at each request.
class Script:
    """Plays the model, and records what it is sent.

    A step is a list of calls, each a name and perhaps arguments, or a function of the results so far.
    An empty step is the model's answer, which ends a run. `prompts` are what the person writes, one a run.
    """

    steps: list
    ids: object
    results: list = field(default_factory=list)
    offers: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    outcome: object = None
    stored: list = field(default_factory=list)
    """The tool results in the framework's own history, once the last run is over."""
    prompts: tuple = ("go",)
    says: str = ""
    """What the model writes with its calls."""

    @property
    def tools(self):
        return self.offers[-1]

    def respond(self, tools, results):
        self.offers.append(tools)
        self.results = results
        self.requests.append(results)
        step = self.steps.pop(0) if self.steps else []
        calls = [(c, {}) if isinstance(c, str) else c for c in (step(results) if callable(step) else step)]
        return [(f"call-{next(self.ids)}", name, arguments) for name, arguments in calls]


class Host:
    """Runs an agent. `tools` maps names to values or functions, and `native` holds the framework's own."""

    wrapping = ""
    """What the framework puts around a string result, which counts towards the cap."""

    def __init__(self, store, mode, folder):
        self.store, self.mode, self.folder = store, mode, folder
        self.policy = self.new_policy()
        self.ids = itertools.count()

    @property
    def read_back_names(self):
        return {tool.name for tool in SpillTools(self.store).definitions}

    def new_policy(self, store=None, **options):
        return SpillPolicy(store or self.store, on_spill=EVENTS.append, **options)

    def script(self, *steps, **words):
        return Script(list(steps), self.ids, **words)

    async def run(self, tools, *steps, policy=None, session=None, native=(), agent=None, **options):
        words = {name: options.pop(name) for name in ("prompts", "says") if name in options}
        script = self.script(*steps, **words)
        made = [self.tool(name, self._function(value)) for name, value in tools.items()]
        arguments = (script, [*made, *native], policy or self.policy, session, agent or {}, options)
        script.outcome = await self._run(*arguments)
        return script

    @staticmethod
    def _function(value):
        def function(about: str = ""):
            """A tool."""
            return value() if callable(value) else value

        return function


async def in_a_thread_with_a_loop(function):
    """Call a `run_sync`, which cannot be called under a running loop and never closes one that it makes."""

    def call():
        with asyncio.Runner():
            return function()

    return await asyncio.to_thread(call)


def read_back(tool, **arguments):
    """Return a step that calls a read-back tool on the first result."""
    return lambda results: [(tool, {"locator": results[0].locators[0], **arguments})]


class Recording(SpillPolicy):
    """A real policy, which also notes each call that it is asked to bound. An event's call has no intent."""

    def __init__(self, store):
        super().__init__(store, on_spill=EVENTS.append)
        self.calls = []

    async def post_execute(self, call, result, **options):
        self.calls.append(call)
        return await super().post_execute(call, result, **options)

    def post_execute_sync(self, call, result, **options):
        self.calls.append(call)
        return super().post_execute_sync(call, result, **options)


def pages():
    """Return a tool whose every result is another 4 KB page, with one fact in the middle."""
    numbers = itertools.count()

    def page():
        number, filler = next(numbers), "a line of the page, with nothing to say\n" * 60
        return f"{filler[:2_000]}the code of page {number} is {1_000 + number}\n{filler}"[:4_096]

    return page


def first_note(results):
    """Return the locator in the note that stands for the first result, as a model would read it."""
    return re.search(r"Full text: (.+?\.txt)", results[0].text)[1]


def read_first_note(results):
    return [("spill_grep", {"locator": first_note(results), "pattern": "the code"})]
