id: timeout-double-charge
category: http
difficulty: hard
verifier: skill_selection
gold_skills: [api-client-retry]
negative_skills: [api-webhooks, csv-deduplicate]
split: test
robustness_tags: [paraphrase]
labelled_by: model
