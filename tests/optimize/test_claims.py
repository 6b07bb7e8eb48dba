"""What `ablate` and `improve` claim and write is what their trials showed."""



from tests.tasks.folders import make_skill

BODY = "## Words\n\nhello\n\n## Lore\n\nold"


def cases(*words):
    return [
        {"id": f"c{n:02}", "prompt": f"Task {n}.", "must_have": [word]}
        for n, word in enumerate(words)
    ]


def improve(mocked, skill, *flags, trials=16, out="better", **how):
    return mocked.juror("improve", skill, "--max-trials", trials, "--out", out, *flags, **how)


def test_a_candidate_is_installed_when_the_tasks_are_a_librarys(mocked):
    for name in "ab":
        make_skill(f"skills/{name}", "Wave.", cases("hello"), name)
    make_skill("versions/v", "hello", name="a")
    found = improve(mocked, "skills/a", "--tasks", "skills", "--candidates", "versions").json()
    assert (found["decision"], found["delta"]) == ("improved", 1)
