id: nested-loop-estimate
category: databases
difficulty: medium
verifier: skill_selection
gold_skills: [postgres-slow-query]
negative_skills: [postgres-locks, postgres-migration]
split: test
robustness_tags: [error-message]
labelled_by: model
