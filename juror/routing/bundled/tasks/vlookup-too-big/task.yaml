id: vlookup-too-big
category: tables
difficulty: medium
verifier: skill_selection
gold_skills: [csv-join]
negative_skills: [postgres-slow-query, csv-deduplicate]
split: test
robustness_tags: [paraphrase]
labelled_by: model
