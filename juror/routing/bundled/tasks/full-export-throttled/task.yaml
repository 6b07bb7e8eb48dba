id: full-export-throttled
category: http
difficulty: medium
verifier: skill_selection
gold_skills: [api-pagination, api-client-retry]
negative_skills: [api-rate-limit]
split: dev
robustness_tags: [multi-skill]
labelled_by: model
