"""Runs Claude Code against a scripted model on 127.0.0.1, inside a network namespace that the caller made.

    scripted_run.py SCRIPT REQUESTS AGENT [ARGUMENT...]

SCRIPT is a JSON list of the model's turns, each `[text, tool name, input]`. In an input, `<<PATTERN>>` stands
for the first group of that pattern's last match in the tool results so far. The messages of each request
are written to REQUESTS as a JSON list.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def tool_results(messages):
    """Return the text of each tool result, and whether it is an error."""
    results = []
    for message in messages:
        for block in message["content"] if isinstance(message["content"], list) else []:
            if block["type"] == "tool_result":
                content = block.get("content", "")
                text = content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
                results.append((text, block.get("is_error", False)))
    return results


def next_blocks(script, messages):
    results = tool_results(messages)
    if len(results) >= len(script):
        return [{"type": "text", "text": "Done."}]
    text, name, arguments = script[len(results)]
    seen = "\n".join(text for text, _ in results)

    def filled(value):
        if not isinstance(value, str):
            return value
        return re.sub("<<(.+?)>>", lambda match: ["NO MATCH", *re.findall(match[1], seen)][-1], value)

    arguments = {key: filled(value) for key, value in arguments.items()}
    call = {"type": "tool_use", "id": f"toolu_{len(results):02}", "name": name, "input": arguments}
    return [{"type": "text", "text": text}, call] if text else [call]


def events(blocks, model):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{os.urandom(4).hex()}", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "type": "message", "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def main(script_path, requests_path, *agent):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this namespace has more than loopback"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    script, requests = json.loads(Path(script_path).read_text()), []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not request.get("stream"):
                self.send_error(404)
                return
            # A request with no tools is the agent's own, such as for a title.
            if request.get("tools"):
                requests.append(request["messages"])
            blocks = next_blocks(script if request.get("tools") else [], request["messages"])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events(blocks, request["model"]):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            **os.environ,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        status = subprocess.run(agent, env=environment, stdin=subprocess.DEVNULL, timeout=100).returncode
    Path(requests_path).write_text(json.dumps(requests))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
