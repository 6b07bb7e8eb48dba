"""Four skills, two kinds of prompt, and real embedding models whose rankings are set by hand."""

import json
from pathlib import Path

import numpy as np

from juror.events import Observer
from juror.extras import has_extra
from juror.models.hub import fetch_model
from juror.routing.gate.folder import ReleaseFolder, model_folder
from juror.routing.gate.ledger import LEDGER_NAME, ReleaseLedger
from juror.routing.gate.records import Manifest, ReleaseThresholds, TrainedModel, TrainingRecipe
from juror.routing.inputs import load_library
from juror.routing.task_folders import read_benchmark
from juror.routing.training.job import seal
from juror.routing.training.registering import TrainingPlan, register
from juror.routing.training.split import split_benchmark
from tests.support.needs import need

SKILLS = ("csv", "docx", "pdf", "zip")
#: The word that marks a kind of prompt, its gold skill and its negative.
KINDS = {"scan": ("pdf", "docx"), "sheet": ("csv", "zip")}
LEDGER = Path("runs") / LEDGER_NAME
INPUTS = ("--skill-path", "skills", "--benchmark-path", "tasks")
#: No test may depend on time, hence the ratio.
LIMITS = {
    "top_k": 2,
    "max_latency_ratio": 1e9,
    "min_tasks_with_gold": 4,
    "min_tasks_with_negatives": 4,
}

#: Each model's first two choices for each kind of prompt.
CONFUSED = {"scan": ("pdf", "docx"), "sheet": ("csv", "pdf")}
CURED = {"scan": ("pdf", "csv"), "sheet": ("csv", "pdf")}
NEWLY_CONFUSED = {"scan": ("pdf", "csv"), "sheet": ("csv", "zip")}


def write_skill(root, name, description="skill"):
    (folder := Path(root, name)).mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n")


def write_task(root, name, prompt, gold, negatives=(), **more):
    (folder := Path(root, name)).mkdir(parents=True, exist_ok=True)
    (folder / "prompt.md").write_text(prompt)
    labels = {"id": name, "gold_skills": list(gold), "negative_skills": list(negatives)}
    (folder / "task.yaml").write_text(json.dumps(labels | more))


def write_tasks(root, prefix, kinds=("scan", "scan", "scan", "sheet"), **more):
    for number, kind in enumerate(kinds):
        name, (gold, negative) = f"{prefix}{number}", KINDS[kind]
        write_task(root, name, f"{kind} {name}", [gold], [negative], **more)
    return root


def write_world(held_out="test"):
    for name in SKILLS:
        write_skill("skills", name)
    write_tasks("tasks", "dev", ("scan", "sheet", "scan", "sheet"), split="dev")
    write_tasks("tasks", held_out, split="test")
    Path("limits.toml").write_text("".join(f"{key} = {value}\n" for key, value in LIMITS.items()))


def write_model(folder, choices):
    """Each skill's name is an axis, and each marking word leans towards its choices."""
    need(has_extra("ml"), "needs the ml extra")
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    axes = dict(zip(SKILLS, np.eye(len(SKILLS)), strict=True))
    vectors = {"?": np.zeros(len(SKILLS)), **axes}
    vectors |= {word: axes[one] + 0.8 * axes[two] for word, (one, two) in choices.items()}
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(vectors)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    embedding = StaticEmbedding(tokenizer, np.array(list(vectors.values()), np.float32))
    SentenceTransformer(modules=[embedding], device="cpu").save(
        str(folder), create_model_card=False
    )
    return folder


def write_transformer(folder):
    """MiniLM's architecture with a few random weights, which loads and trains far sooner."""
    need(has_extra("ml"), "needs the ml extra")
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *SKILLS, *KINDS]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    set_seed(0)
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    return folder


def make_release(out, *candidates, **limits):
    """A release as training would leave it, with one of these as each seed's candidate."""
    library, seeds = load_library([Path("skills")]), tuple(range(len(candidates)))
    plan = TrainingPlan(
        "tasks",
        library,
        split_benchmark(read_benchmark(Path("tasks"), library)),
        fetch_model(str(write_model("base", CONFUSED))),
        recipe=TrainingRecipe(seeds=seeds),
        thresholds=ReleaseThresholds(**LIMITS | limits),
    )
    folder, ledger, made = ReleaseFolder(Path(out)), ReleaseLedger(LEDGER), []
    register(plan, folder, ledger, Observer())
    for seed, candidate in enumerate(candidates):
        for arm, choices in [("A", CONFUSED), ("C", candidate)]:
            write_model(folder.root / (name := model_folder(arm, seed)), choices)
            made.append(TrainedModel(arm=arm, seed=seed, folder=name, digest=folder.digest(name)))
    manifest = Manifest(
        id=plan.id,
        base_model="base",
        base_revision=plan.base.revision,
        seeds=seeds,
        files={"registration.json": folder.digest("registration.json")},
        models=made,
        positives=0,
        negatives={},
        device="cpu",
        libraries={},
    )
    seal(manifest, folder, ledger)
    return folder.root


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
