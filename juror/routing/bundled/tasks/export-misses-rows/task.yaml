id: export-misses-rows
category: http
difficulty: hard
verifier: skill_selection
gold_skills: [api-pagination]
negative_skills: [csv-deduplicate, api-webhooks]
split: test
robustness_tags: [symptom-only]
labelled_by: model
