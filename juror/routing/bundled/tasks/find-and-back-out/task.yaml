id: find-and-back-out
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-bisect, git-revert]
negative_skills: [git-purge-history]
split: test
robustness_tags: [multi-skill]
labelled_by: model
