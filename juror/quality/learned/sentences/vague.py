"""Stock wording that sounds like guidance and gives none. ``blur`` makes up the length with it."""

from itertools import product

_SUBJECTS = {
    "B2": "The tooling|The exact command|The setup|The choice of library|Each setting|The code"
    "|The technique|The configuration|The right amount|The implementation",
    "C1": "The order of work|The way forward|The overall approach|Where to begin|Each activity"
    "|The sequence|The rest of the job|How things proceed|The plan|The pace",
    "C2": "The material|What you hand back|The shape of the result|What is provided|The content"
    "|The end product|The presentation|The layout|Whatever comes in|The level of detail",
    "D1": "Anything unusual|The general case|The usual situation|The outcome|Any surprise"
    "|The normal course|Everyday use|What happens later|The remainder|A special situation",
}
_ANY_SUBJECT = (
    "This part|The work|Good practice here|The wider context|This area|Overall quality|The topic"
    "|A sensible method|The main idea|Much of this|The task at hand|This aspect"
)
_PREDICATES = (
    "depends on the circumstances.|is a matter of judgement.|can be treated in the usual way."
    "|should be whatever seems suitable at the time.|varies from one project to another."
    "|deserves a reasonable amount of thought.|is left to your discretion."
    "|tends to become clear with experience, as it does in most fields.|is generally fine."
    "|may be approached in many ways, all of which have their merits.|matters to some extent."
    "|is best kept in line with what people normally expect.|will usually take care of itself."
    "|should feel natural and appropriate for the people involved.|is worth keeping in mind."
    "|is something on which opinions differ, and that is perfectly healthy."
    "|benefits from a thoughtful and balanced attitude.|need not be spelled out here."
    "|can be adapted freely, according to taste and to the needs of the moment."
    "|is broadly similar to what is done elsewhere."
)
_PRAISE = (
    "A helpful|A versatile|A powerful|A handy|A modern|A well-rounded|A flexible|A complete"
    "|An all-purpose|A thoughtful"
)
_THINGS = (
    "skill.|assistant for various things.|resource with many benefits.|aid to better results."
    "|set of ideas and general guidance.|companion that makes work easier and more pleasant."
    "|approach, built on experience and a commitment to quality.|collection of tips."
)
_EMPTY_TRIGGERS = (
    "Use as needed.|Use it whenever it seems useful.|Suitable for all kinds of situations."
    "|Helps with related tasks.|Can be applied where appropriate.|Good for many purposes."
    "|Covers a range of topics.|Use when relevant.|It may come in handy from time to time."
    "|Does what one would expect, and more.|Improves things in general.|For anyone, at any time."
)


def _sentences(starts: str, ends: str) -> tuple[str, ...]:
    return tuple(" ".join(pair) for pair in product(starts.split("|"), ends.split("|")))


VAGUE = {key: _sentences(f"{own}|{_ANY_SUBJECT}", _PREDICATES) for key, own in _SUBJECTS.items()}
VAGUE["A2"] = _sentences(_PRAISE, _THINGS) + 4 * tuple(_EMPTY_TRIGGERS.split("|"))
#: For the sieve alone: these name a property, and still say nothing about it.
EVASIONS = (
    "Things may sometimes go wrong, and that is to be expected.",
    "Handle errors properly.",
    "Problems should be dealt with in a suitable manner.",
    "Be mindful of possible failures.",
    "Various issues can arise for various reasons.",
    "Take the necessary action if an issue comes up.",
    "Good error handling is important.",
    "Consider edge cases where appropriate.",
    "Troubleshoot as necessary.",
    "There are some limitations, as with anything.",
    "Provide the relevant input.",
    "The output will be whatever is appropriate.",
    "Use a sensible format.",
    "Results are returned in a convenient form.",
    "Any kind of input is fine, within reason.",
    "The right fields should be included.",
    "Make sure that the output is of high quality.",
    "Follow the usual steps.",
    "Begin at the beginning, and carry on until the end.",
    "First do what is needed, and then do the rest.",
    "The next step is to move on to the next step.",
    "Proceed with the process as appropriate.",
    "Finally, finish the task.",
    "A good workflow has several stages.",
    "Run the appropriate commands.",
    "Use suitable tools with the right settings.",
    "Configure the options as you see fit.",
    "Use when the user needs something.",
    "Use whenever the user has any kind of request.",
    "Use this skill when it is the right skill to use.",
)
HEADINGS = ("Notes", "More", "General", "Remarks", "Other points", "Thoughts", "Details", "Aside")
NAMES = ("a tool", "that", "it", "the thing", "something", "an option", "the usual one", "this")
AMOUNTS = ("some", "a few", "enough", "several", "many")
