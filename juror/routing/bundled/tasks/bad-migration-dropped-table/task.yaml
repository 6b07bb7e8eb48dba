id: bad-migration-dropped-table
category: databases
difficulty: hard
verifier: skill_selection
gold_skills: [postgres-restore]
negative_skills: [postgres-migration, git-revert]
split: test
robustness_tags: [misleading-term]
labelled_by: model
