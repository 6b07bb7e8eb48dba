id: wip-subject
category: writing
difficulty: medium
verifier: skill_selection
gold_skills: [write-commit-message]
negative_skills: [write-release-notes, git-purge-history]
split: test
robustness_tags: [paraphrase]
labelled_by: model
