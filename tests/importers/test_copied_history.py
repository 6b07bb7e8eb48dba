"""Subagents, forks and branches begin with a copy of a history that must count once."""

import pytest

from tests.importers.sources import accesses, claude_events, imported, lines, trials, write

PARENT, CHILD = (f"019e000{age}-0000-7000-8000-000000000000" for age in (1, 5))


def header(thread, **more):
    return {"type": "session_meta", "payload": {"id": thread, "cwd": "/app"} | more}


def turn(file, tokens, running, turn_id=None):
    """A turn of Codex that reads one file of a skill."""
    command = f'{{"cmd": "cat /root/.agents/skills/units/{file}"}}'
    items = [
        {"type": "message", "role": "user", "content": f"Read {file}."},
        {"type": "function_call", "call_id": file, "name": "exec_command", "arguments": command},
        {"type": "function_call_output", "call_id": file, "output": "text"},
    ]
    usage = {"last_token_usage": tokens, "total_token_usage": running}
    info = {name: {"input_tokens": count} for name, count in usage.items()}
    return [
        {"type": "turn_context", "payload": {"turn_id": turn_id}},
        *({"type": "response_item", "payload": item} for item in items),
        {"type": "event_msg", "payload": {"type": "token_count", "info": info}},
    ]


HISTORY = turn("a.md", 1000, 1000)
SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}}


@pytest.mark.parametrize("link", [SPAWNED, {"forked_from_id": PARENT}], ids=["subagent", "fork"])
@pytest.mark.parametrize(
    "child",
    [
        [*HISTORY, *turn("b.md", 100, 1100)],
        [*HISTORY[:-1], *turn("b.md", 100, 1100)],
        [*HISTORY[:-1], *turn("b.md", 100, 100)],
        [*HISTORY[:2], *turn("b.md", 100, 100)],
        turn("b.md", 100, 100),
    ],
    ids=["whole copy", "total inherited", "total afresh", "messages only", "no copy"],
)
def test_a_codex_child_adds_only_its_own_work(link, child):
    write("logs/a/rollout-1.jsonl", lines(header(PARENT), *HISTORY))
    write("logs/a/rollout-2.jsonl", lines(header(CHILD, **link), *child))
    imported("logs")
    assert trials("tokens_in") == [(1100,)]
    assert accesses() == [("read", "units/a.md"), ("read", "units/b.md")]


def test_a_fork_without_its_parents_file_is_cut_by_the_age_of_its_turns():
    before, after = (f"019e000{age}-0000-7000-8000-000000000001" for age in (2, 6))
    events = [*turn("a.md", 1000, 1000, before), *turn("b.md", 100, 1100, after)]
    imported(write("rollout-2.jsonl", lines(header(CHILD, forked_from_id=PARENT), *events)))
    assert (trials("tokens_in"), accesses()) == ([(100,)], [("read", "units/b.md")])


def saved(session, messages="m", **more):
    events = [event for event in claude_events(session) if "message" in event]
    return lines(
        *(
            event | {"sessionId": event["session_id"], "uuid": f"{messages}{number}"} | more
            for number, event in enumerate(events)
        )
    )


def test_a_later_branch_of_claude_code_joins_its_original_and_a_repeat_does_not():
    write("logs/a/z.jsonl", saved("original"))
    write("logs/a/repeat.jsonl", saved("repeat", messages="n"))
    imported("logs")
    write("logs/a/branch.jsonl", saved("branch", forkedFrom={}))
    assert imported("logs")["added"] == 0
    assert trials("resources_touched") == [(2,), (2,)]
    assert len(accesses()) == 4
