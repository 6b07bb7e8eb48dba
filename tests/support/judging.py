"""Scripts that answer as a judge of uptake. They prove plumbing, never quality."""

import json

UNUSED = {"reason": "No sign of it.", "verdict": "unused", "step": None, "quote": None, "parts": []}


def document(request):
    """What the judge was shown."""
    return json.loads(request["messages"][1]["content"])


def each_access(answer):
    """A script that gives ``answer(access, later_steps)`` on each access that it is asked about."""

    def script(request):
        shown = document(request)
        numbered = {access["access"]: access for access in shown["accesses"]}
        verdicts = []
        for number, access in numbered.items():
            content = numbered[access.get("same_content_as", number)]["content"]
            later = [step for step in shown["steps"] if step["step"] > access["step"]]
            verdicts.append({"access": number, **answer(access | {"content": content}, later)})
        return {"verdicts": verdicts}

    return script


def always(answer):
    """The same verdict on every access. Anything but a dict is sent as it is."""
    return each_access(lambda *_: answer) if isinstance(answer, dict) else lambda request: answer


def quoting(verdict="implementation", step=0):
    """A valid verdict on every access, which quotes the end of one of its later steps."""

    def answer(access, later):
        parts = [part["part"] for part in access["content"]]
        quote = " ".join(later[step]["agent"].split())[-40:]
        evidence = {"step": later[step]["step"], "quote": quote, "parts": parts}
        return {"reason": "Scripted.", "verdict": verdict, **evidence}

    return each_access(answer)
