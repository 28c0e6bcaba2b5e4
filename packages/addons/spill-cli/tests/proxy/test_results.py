"""What becomes of each shape of tool result."""

import base64
import json
import random
import subprocess
from pathlib import Path

import pytest

CAP = 16_384
IMAGE = {"type": "image", "mimeType": "image/png", "data": "A" * 40_000}
LINK = {"type": "resource_link", "uri": "file:///a.txt", "name": "a"}
ROWS = {"rows": [{"id": number, "ok": True} for number in range(3000)]}


def text(value, **more):
    return {"type": "text", "text": value, **more}


def resource(uri, value):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": value}}


def blob(data, mime_type):
    contents = {"uri": "a:blob", "mimeType": mime_type, "blob": base64.b64encode(data).decode()}
    return {"type": "resource", "resource": contents}


def visible(result):
    holders = [block.get("resource", block) for block in result.get("content", [])]
    texts = [holder["text"] for holder in holders if "text" in holder]
    if "structuredContent" in result:
        texts.append(json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False))
    return "\n".join(texts)


def size(result):
    return len(visible(result).encode())


def test_the_cap_counts_bytes_of_text(proxy, store, saved):
    fitting = {"content": [text("é" * (CAP // 2)), IMAGE]}
    assert proxy.result_of(fitting) == fitting
    assert not store.exists()
    over = "é" * (CAP // 2) + "."
    assert saved(visible(proxy.result_of({"content": [text(over)]}))) == over


def test_everything_around_the_text_survives(proxy, long_log, saved):
    notes = {"annotations": {"priority": 1}, "_meta": {"k": "v"}}
    around = {"isError": True, "_meta": {"trace": 1}, "resultType": "complete", "future": [None]}
    binary = {"type": "resource", "resource": {"uri": "file:///b", "blob": "B" * 40_000}}
    content = [IMAGE, text(long_log, **notes), LINK, text("The end.", **notes), binary]
    result = proxy.result_of({"content": content, **around})
    assert result == {"content": [IMAGE, text(visible(result), **notes), LINK, binary], **around}
    assert size(result) <= CAP
    assert saved(visible(result)) == f"{long_log}\nThe end."


def test_text_for_another_audience_is_not_merged(proxy, long_log, saved):
    caption = text("Done.", annotations={"audience": ["user"]})
    first, second = proxy.result_of({"content": [caption, text(long_log)]})["content"]
    assert first == caption
    assert saved(second["text"]) == long_log


def test_each_embedded_resource_keeps_its_uri_and_gets_an_artifact(proxy, long_log, saved):
    content = [
        text("Two files."),
        text("Both long."),
        resource("a:1", long_log),
        resource("a:2", long_log * 2),
    ]
    result = proxy.result_of({"content": content})
    one, two = (block["resource"]["text"] for block in result["content"][2:])
    assert result["content"] == [*content[:2], resource("a:1", one), resource("a:2", two)]
    assert (saved(one), saved(two)) == (long_log, long_log * 2)
    assert size(result) <= CAP


def test_hundreds_of_resources_share_one_artifact(proxy, saved):
    result = proxy.result_of({"content": [resource(f"a:{n}", f"body {n} " * 50) for n in range(300)]})
    assert size(result) <= CAP
    lines = saved(result["content"][0]["text"]).split("\n")
    assert [json.loads(line)["resource"]["uri"] for line in lines[::2]] == [f"a:{n}" for n in range(300)]
    assert lines[1::2] == [f"body {n} " * 50 for n in range(300)]


def test_structured_content_that_repeats_the_text_is_saved_once(proxy, long_log, saved):
    for body, value in [(json.dumps(ROWS, indent=2), ROWS), (long_log, {"result": long_log})]:
        result = proxy.result_of({"content": [text(body)], "structuredContent": value})
        assert result == {"content": [text(visible(result))]}
        assert saved(visible(result)) == body


def test_a_repeat_that_alone_breaks_the_cap_is_dropped_and_the_text_stays_whole(proxy, store):
    body = "x" * 10_000
    result = proxy.result_of({"content": [text(body)], "structuredContent": {"result": body}})
    assert result == {"content": [text(body)]}
    assert not store.exists()


@pytest.mark.parametrize("blocks", ["one for the list", "one for each item"])
def test_a_list_that_is_sent_twice_is_saved_at_most_once(proxy, store, saved, blocks):
    def result_for(rows):
        values = [rows] if blocks == "one for the list" else rows
        content = [text(json.dumps(value)) for value in values]
        return {"content": content}, proxy.result_of(
            {"content": content, "structuredContent": {"result": rows}}
        )

    texts_only, result = result_for(ROWS["rows"][:500])
    assert result == texts_only
    assert not store.exists()
    texts_only, result = result_for(ROWS["rows"])
    assert saved(visible(result)) == visible(texts_only)


@pytest.mark.parametrize(
    ("mime_type", "encoding"),
    [
        ("text/plain", "utf-8"),
        ("application/json", "utf-8"),
        ("application/vnd.api+json; v=1", "utf-8"),
        ("application/x-ndjson", "utf-8"),
        ('Text/CSV; charset="UTF-16"', "utf-16"),
    ],
)
def test_text_in_a_blob_is_bounded_and_saved_decoded(proxy, long_log, saved, mime_type, encoding):
    body = f"Köln\r\n{long_log * 10}"
    result = proxy.result_of({"content": [blob(body.encode(encoding), mime_type)]})
    contents = {"uri": "a:blob", "mimeType": mime_type, "text": visible(result)}
    assert result == {"content": [{"type": "resource", "resource": contents}]}
    assert size(result) <= CAP
    assert saved(visible(result)) == body


def test_a_blob_that_fits_or_is_not_text_stays_a_blob(proxy, long_log):
    content = [
        blob(long_log.encode(), kind) for kind in ("application/pdf", "image/svg+xml", "application/zip")
    ]
    content.append(blob(b"short", "text/plain"))
    assert proxy.result_of({"content": content}) == {"content": content}


def test_a_blob_that_fits_once_decoded_is_sent_as_text(proxy, store):
    result = proxy.result_of({"content": [blob(b"x" * 16_000, "text/plain")]})
    assert result == {"content": [resource("a:blob", "x" * 16_000)]}
    assert not store.exists()


def test_a_blob_that_does_not_decode_is_bounded_and_loses_nothing(proxy, long_log, saved):
    result = proxy.result_of({"content": [blob(b"caf\xe9 " + long_log.encode(), "text/plain")]})
    assert saved(visible(result)) == f"caf\\xe9 {long_log}"
    broken = blob(long_log.encode(), "text/plain")
    broken["resource"]["blob"] += "!"
    assert saved(visible(proxy.result_of({"content": [broken]}))) == broken["resource"]["blob"]


def test_structured_content_that_differs_is_saved_as_json(proxy, long_log, saved):
    for body in (long_log, json.dumps(ROWS).replace("true", "1")):
        result = proxy.result_of({"content": [text(body)], "structuredContent": ROWS})
        first, second = (saved(block["text"]) for block in result["content"])
        assert first == body
        assert second == json.dumps(ROWS, separators=(",", ":"))
        assert size(result) <= CAP


def test_structured_content_needs_no_text_and_need_not_be_an_object(proxy, saved):
    result = proxy.result_of({"structuredContent": ROWS["rows"]})
    assert json.loads(saved(visible(result))) == ROWS["rows"]
    assert size(result) <= CAP


def test_short_structured_content_stays_beside_a_spilled_text(proxy, long_log):
    result = proxy.result_of({"content": [text(long_log)], "structuredContent": {"exit": 1}})
    assert result["structuredContent"] == {"exit": 1}
    assert size(result) <= CAP


@pytest.mark.parametrize("cap", [1024, 4096, CAP])
def test_any_mixture_is_bounded_and_loses_nothing(start, locators, cap):
    proxy, rng = start("--max-inline-bytes", str(cap)), random.Random(cap)

    def body():
        return f"<{rng.getrandbits(64)}>" + rng.choice("aé語🙂") * rng.choice([0, 50, cap // 8, cap])

    for _ in range(25):
        bodies = [body() for _ in range(rng.choice([1, 2, 3, 4, 5, 16, 17]))]
        content = [rng.choice([text(each), resource(f"a:{n}", each)]) for n, each in enumerate(bodies)]
        result = {"content": content}
        if rng.random() < 0.6:
            bodies.append(rng.choice([body(), bodies[0]]))
            result["structuredContent"] = {"value": bodies[-1]}
        result = proxy.result_of(result)
        assert size(result) <= cap
        files = [Path(locator).read_text(encoding="utf-8") for locator in locators(visible(result))]
        assert all(any(each in place for place in [visible(result), *files]) for each in bodies)


def test_a_rewrite_keeps_every_number_and_string(proxy, long_log, saved):
    values = '[1.10,1e400,-0,-0.0,0.1000000000000000000001,9007199254740993,1E+2,%s,"\\ud83d","é\u2028"]'
    values %= "9" * 5000
    structured = f'{{"values":{values},"log":{json.dumps(long_log)}}}'
    proxy.request("tools/call", {"name": "fetch"}, id=2**64 + 1)
    result = f'{{"_meta":{{"values":{values}}},"content":[],"structuredContent":{structured}}}'
    proxy.server.send(f'{{"jsonrpc":"2.0","id":{2**64 + 1},"result":{result}}}\n'.encode())
    line = proxy.client.line().decode()
    assert line.startswith(f'{{"jsonrpc":"2.0","id":{2**64 + 1},"result":{{"_meta":{{"values":{values}}},')
    assert saved(visible(json.loads(line, parse_int=str)["result"])) == structured


def test_text_that_is_not_unicode_is_spilled(proxy, long_log, saved):
    proxy.request("tools/call", {"name": "fetch"})
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": [text(f"\ud83d BYTE {long_log}")]}})
    proxy.server.send(line.encode().replace(b"BYTE", b"\xff") + b"\n")
    assert saved(visible(proxy.client.receive()["result"])) == f"\\ud83d \\udcff {long_log}"


def test_a_long_protocol_error_is_bounded_and_stays_an_error(proxy, long_log, saved):
    def error_of(**error):
        return proxy.exchange("tools/call", {"name": "fetch"}, error={"code": -32000, **error})["error"]

    error = error_of(message=long_log, data={"retry": False})
    assert error == {"code": -32000, "message": error["message"], "data": {"retry": False}}
    assert saved(error["message"]) == long_log
    error = error_of(message=long_log, data=ROWS)
    assert json.loads(saved(error["data"])) == ROWS
    assert len((error["message"] + error["data"]).encode()) <= CAP


def test_a_failed_save_passes_the_original_bytes(proxy, store, long_log):
    store.write_text("A file is in the way.")
    in_blob = {"content": [blob(long_log.encode(), "text/plain")]}
    for rest in ({}, {"structuredContent": {"result": long_log}}, {"structuredContent": ROWS}, in_blob):
        proxy.request("tools/call", {"name": "fetch"})
        sent = proxy.server.send({"id": 1, "result": {"content": [text(long_log)], **rest}})
        assert proxy.client.line() == sent
    assert "could not spill the output of 'fetch'" in proxy.log()


def test_task_results_are_bounded_by_every_route(proxy, long_log, saved):
    task, result = {"taskId": "t1", "status": "completed"}, {"content": [text(long_log)]}
    for handle in ({"task": task}, {"resultType": "task", **task}):
        assert proxy.result_of(handle) == handle
    fetched = proxy.exchange("tasks/result", {"taskId": "t1"}, result=result)["result"]
    polled = proxy.exchange("tasks/get", {"taskId": "unseen"}, result={**task, "result": result})["result"]
    proxy.server.send({"method": "notifications/tasks", "params": {**task, "result": result}})
    pushed = proxy.client.receive()["params"]
    for bounded in (fetched, polled.pop("result"), pushed.pop("result")):
        assert size(bounded) <= CAP
        assert saved(visible(bounded)) == long_log
    assert polled == pushed == task
    failed = {**task, "status": "failed", "error": {"code": 1, "message": long_log}}
    assert saved(proxy.exchange("tasks/get", task, result=failed)["result"]["error"]["message"]) == long_log


def test_a_skipped_tool_is_skipped_as_a_task_too(start, long_log):
    proxy, result = start("--skip-tool", "export"), {"content": [text(long_log)]}
    proxy.result_of({"task": {"taskId": "old"}}, tool="export")
    proxy.result_of({"resultType": "task", "taskId": "new"}, tool="export")
    assert proxy.exchange("tasks/result", {"taskId": "old"}, result=result)["result"] == result
    polled = proxy.exchange("tasks/get", {"taskId": "new"}, result={"result": result})
    assert polled["result"] == {"result": result}


def test_the_artifact_records_the_session_and_the_tool(start, store, long_log):
    start("--session", "review-7").result_of({"content": [text(long_log)]}, tool="read_logs")
    command = ["dsh-spill", "ls", "--json", "--store", store, "--session", "review-7"]
    [artifact] = json.loads(subprocess.check_output(command))
    assert "read_logs" in artifact.values()


def test_parts_that_cannot_each_have_a_notice_are_saved_as_one(start, store, long_log, saved):
    proxy = start("--max-inline-bytes", "1024", "--store", store / ("d" * 200) / ("d" * 200))
    rows = json.dumps(ROWS, separators=(",", ":"))
    result = proxy.result_of({"content": [text(long_log)], "structuredContent": ROWS})
    assert (size(result) <= 1024, saved(visible(result))) == (True, f"{long_log}\n{rows}")
    result = proxy.result_of({"content": [text(long_log), IMAGE, resource("file:///a", long_log)]})
    assert (size(result) <= 1024, result["content"][1:]) == (True, [IMAGE])
    error = {"code": -32000, "message": long_log, "data": ROWS}
    error = proxy.exchange("tools/call", {"name": "fetch"}, error=error)["error"]
    assert (list(error), saved(error["message"])) == (["code", "message"], f"{long_log}\n{rows}")


def test_each_oversized_result_is_reported_as_an_event(start, store, tmp_path, long_log, locators):
    proxy = start("--events", tmp_path / "events", "--session", "s1")
    store.write_text("A file is in the way.")
    proxy.result_of({"content": [text(long_log)]})
    store.unlink()
    proxy.result_of({"content": [text("short")]})
    shown = visible(proxy.result_of({"content": [text(long_log)]}, tool="read_logs"))
    failure, event = map(json.loads, (tmp_path / "events").read_text().splitlines())
    assert (failure["locators"], failure["bytes_out"], bool(failure["error"])) == ([], len(long_log), True)
    assert event.pop("seconds") > 0
    assert event.pop("kind")
    call = {"session_id": "s1", "tool_name": "read_logs", "call_id": "1", "locators": locators(shown)}
    assert event == {**call, "bytes_in": len(long_log), "bytes_out": len(shown), "error": None}
