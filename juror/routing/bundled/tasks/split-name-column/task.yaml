id: split-name-column
category: databases
difficulty: medium
verifier: skill_selection
gold_skills: [postgres-migration]
negative_skills: [csv-reshape, postgres-restore]
split: test
robustness_tags: [paraphrase]
labelled_by: model
