id: open-sourcing-customer-dump
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-purge-history]
negative_skills: [git-revert, pdf-redact]
split: test
robustness_tags: [paraphrase]
labelled_by: model
