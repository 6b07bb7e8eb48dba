id: python-pet
category: none
difficulty: hard
verifier: skill_selection
gold_skills: []
negative_skills: [python-memory-leak]
split: dev
robustness_tags: [no-skill, misleading-term]
labelled_by: model
