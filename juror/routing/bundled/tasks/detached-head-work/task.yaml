id: detached-head-work
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-recover]
negative_skills: [git-revert, git-bisect]
split: test
robustness_tags: [symptom-only]
labelled_by: model
