id: hub-signature-mismatch
category: http
difficulty: medium
verifier: skill_selection
gold_skills: [api-webhooks]
negative_skills: [api-client-retry, api-pagination]
split: test
robustness_tags: [symptom-only]
labelled_by: model
