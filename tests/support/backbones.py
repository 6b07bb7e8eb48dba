"""Tiny models with random weights, and made-up skills to fit them on. They prove plumbing only."""

import random
import string

from juror.extras import has_extra
from juror.quality.learned.corpus import Text
from tests.support.needs import need

_SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
_VOCABULARY = ["[UNK]", *string.printable]


def tiny_model(folder, kind="bert", seed=0):
    """A folder that holds a model of four layers, which reads one character at a time."""
    need(has_extra("ml"), "needs the ml extra")
    import torch
    import transformers
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(_VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(seed)
    _network(transformers, kind, len(_VOCABULARY)).save_pretrained(folder)
    return folder


def _network(library, kind, words):
    common = {"vocab_size": words, "num_hidden_layers": 4, **_SIZES}
    if kind == "bert":
        return library.BertModel(library.BertConfig(max_position_embeddings=128, **common))
    if kind == "albert":
        return library.AlbertModel(library.AlbertConfig(embedding_size=8, **common))
    if kind == "gpt2":
        config = library.GPT2Config(vocab_size=words, n_layer=4, n_embd=32, n_head=2)
        return library.GPT2LMHeadModel(config)
    if kind == "t5":
        config = library.T5Config(vocab_size=words, num_layers=4, d_model=32, d_ff=32, num_heads=2)
        return library.T5ForConditionalGeneration(config)
    # Qwen3.5: a vision tower as deep as the text model, and three recurrent layers in every four.
    linear = {f"linear_{each}_head_dim": 8 for each in ("key", "value")}
    linear |= {f"linear_num_{each}_heads": 2 for each in ("key", "value")}
    config = library.Qwen3_5Config(
        text_config={"num_key_value_heads": 1, **linear, **common},
        vision_config={"depth": 4, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2},
    )
    return library.Qwen3_5ForConditionalGeneration(config)


def made_up_skill(seed):
    """It has each of the six properties, and shares few phrases with any other."""
    rng = random.Random(seed)
    topic = ["".join(rng.choices("abcdefghiklmnoprstuvw", k=6)) for _ in range(9)]

    def words(count):
        return " ".join(
            f"{rng.choice(['the', 'of', 'a'])} {rng.choice(topic)}" for _ in range(count)
        )

    description = f"Converts {words(4)}. Use when the user asks for {words(3)}."
    sections = {
        "Overview": "\n\n".join(f"It is {words(count)}." for count in (2, 3, 5, 8)),
        "Usage": f"```bash\n{topic[0]} --level 3 {words(8)}\n{topic[1]} --all {words(7)}\n```",
        "Workflow": "\n".join(f"{step}. Open {words(4)}." for step in (1, 2, 3, 4)),
        "Output": f"The output is JSON with {words(6)}. Each field holds {words(8)}.",
        "Troubleshooting": f"If it fails on {words(6)}, retry. An error means {words(8)}.",
    }
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return Text(description, f"# {topic[0]}\n{body}")


def write_skills(folder, seeds):
    for seed in seeds:
        text = made_up_skill(seed)
        (folder / f"s{seed}").mkdir(parents=True)
        (folder / f"s{seed}" / "SKILL.md").write_text(
            f"---\nname: s{seed}\ndescription: {text.description}\n---\n{text.body}"
        )
    return folder
