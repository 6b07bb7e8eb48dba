id: coffee-pods
category: none
difficulty: hard
verifier: skill_selection
gold_skills: []
negative_skills: [k8s-crashloop]
split: test
robustness_tags: [no-skill, misleading-term]
labelled_by: model
