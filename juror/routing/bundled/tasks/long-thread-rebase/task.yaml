id: long-thread-rebase
category: git
difficulty: hard
verifier: skill_selection
gold_skills: [git-recover]
negative_skills: [python-flaky-tests, write-commit-message]
split: test
robustness_tags: [long, distractor]
labelled_by: model
