id: dining-table
category: none
difficulty: hard
verifier: skill_selection
gold_skills: []
negative_skills: [csv-join]
split: dev
robustness_tags: [no-skill, misleading-term]
labelled_by: model
