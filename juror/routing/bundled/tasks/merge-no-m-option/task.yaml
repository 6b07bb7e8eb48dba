id: merge-no-m-option
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-revert]
negative_skills: [git-recover, git-purge-history]
split: test
robustness_tags: [error-message]
labelled_by: model
