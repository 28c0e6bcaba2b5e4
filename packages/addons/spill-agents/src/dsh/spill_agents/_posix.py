"""The process that runs one jq filter, confined by POSIX resource limits. It is a script, never imported.

Standard input holds a line of JSON with the request, and then the document. Standard output gets the
part of the result that was asked for. A failure is a line of JSON on standard error.
"""

import json
import os
import resource
import sys
from collections.abc import Iterable
from contextlib import suppress

# The filter goes inside brackets, where `import` and `include` are syntax errors. `modulemeta` would load
# a module too. Results cross as text, since Python's side of the binding rounds large integers.
_PROGRAM = """\
def modulemeta: error({no_modules}); def input: error({no_inputs}); def inputs: input; (
{filter}
) | tojson"""


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    sys.path.append(request["jq_folder"])
    import jq

    _confine(request["seconds"], request["memory"])
    stage = "compile"
    try:
        texts = {name: json.dumps(request[name]) for name in ("no_modules", "no_inputs")}
        program = jq.compile(_PROGRAM.format(filter=request["filter"], **texts))
        stage = "run"
        document = sys.stdin.buffer.read().decode(errors="replace")
        results = iter(program.input_text(document, slurp=request["slurp"]))
        del document
        _write(results, request["start"], request["length"])
        sys.stdout.flush()
        # Freeing a large document takes seconds.
        os._exit(0)
    except ValueError as error:
        print(json.dumps({"stage": stage, "message": str(error)[:2000]}), file=sys.stderr)
        sys.exit(request["failed"])


def _confine(seconds: int, memory: int) -> None:
    os.environ.clear()
    # With no descriptor to spare no file can be opened, not even the ~/.jq that jq loads unasked.
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The time limit ends a process whose parent died. Setting one fails if a lower limit is already in
    # force, and macOS refuses a limit on memory.
    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory)):
        with suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))


def _write(results: Iterable[str], skip: int, length: int) -> None:
    for result in results:
        line = result.encode() + b"\n"
        length -= sys.stdout.buffer.write(line[skip : skip + length])
        skip = max(skip - len(line), 0)
        if length == 0:
            return


if __name__ == "__main__":
    main()
