id: expired-certificate-lessons
category: writing
difficulty: medium
verifier: skill_selection
gold_skills: [write-postmortem]
negative_skills: [write-runbook, write-release-notes]
split: test
robustness_tags: [paraphrase]
labelled_by: model
