id: only-hundred-tickets
category: http
difficulty: medium
verifier: skill_selection
gold_skills: [api-pagination]
negative_skills: [api-rate-limit]
split: dev
robustness_tags: [symptom-only, misleading-term]
labelled_by: model
