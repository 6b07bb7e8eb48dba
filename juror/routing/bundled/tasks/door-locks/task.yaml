id: door-locks
category: none
difficulty: hard
verifier: skill_selection
gold_skills: []
negative_skills: [postgres-locks]
split: test
robustness_tags: [no-skill, misleading-term]
labelled_by: model
