id: changelog-major
category: writing
difficulty: medium
verifier: skill_selection
gold_skills: [write-release-notes]
negative_skills: [write-runbook, postgres-migration]
split: test
robustness_tags: [paraphrase]
labelled_by: model
