id: failover-checklist
category: writing
difficulty: medium
verifier: skill_selection
gold_skills: [write-runbook]
negative_skills: [write-postmortem, postgres-restore]
split: test
robustness_tags: [paraphrase]
labelled_by: model
