id: fails-near-midnight
category: python
difficulty: medium
verifier: skill_selection
gold_skills: [python-flaky-tests]
negative_skills: [api-client-retry, git-bisect]
split: test
robustness_tags: [symptom-only]
labelled_by: model
