id: no-rollback-yet
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-bisect]
negative_skills: [git-revert, git-recover]
split: dev
robustness_tags: [negation]
labelled_by: model
