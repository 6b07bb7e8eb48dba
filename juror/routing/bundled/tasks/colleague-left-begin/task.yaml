id: colleague-left-begin
category: databases
difficulty: medium
verifier: skill_selection
gold_skills: [postgres-locks]
negative_skills: [postgres-slow-query, postgres-restore]
split: test
robustness_tags: [symptom-only]
labelled_by: model
