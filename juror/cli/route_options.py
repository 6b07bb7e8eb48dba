"""Options that the route commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

SkillPaths = Annotated[
    list[Path] | None,
    Option(
        "--skill-path",
        metavar="PATH",
        help="A folder of skills or an exported index; can be repeated, and adds to --tasks.",
    ),
]
BenchmarkPath = Annotated[
    Path | None,
    Option("--benchmark-path", metavar="DIR", help="Folders with task.yaml and prompt.md."),
]
MergeVersions = Annotated[
    bool, Option("--merge-versions", help="Count different skills of one folder name as one.")
]
RouterName = Annotated[
    str | None,
    Option(
        "--router",
        metavar="NAME",
        help="keyword, embedding, hybrid, gated or cross-encoder. [default: the best installed]",
    ),
]
EmbeddingModel = Annotated[
    str | None,
    Option(
        "--embedding-model",
        metavar="MODEL",
        help="A Hugging Face name, a folder, or 'hashing'. [default: all-MiniLM-L6-v2]",
    ),
]
Reranker = Annotated[
    str | None,
    Option(
        "--reranker",
        metavar="MODEL",
        help="The cross-encoder router's model. [default: ms-marco-MiniLM-L6-v2]",
    ),
]
TopK = Annotated[int, Option("--top-k", min=1, max=1000, help="How many skills are selected.")]
Split = Annotated[str, Option("--split", metavar="NAME", help="dev, test or all.")]
Full = Annotated[bool, Option("--full", help="Show every row.")]
#: The rows of a table without ``--full``.
MOST_ROWS = 10
