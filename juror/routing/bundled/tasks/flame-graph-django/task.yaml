id: flame-graph-django
category: python
difficulty: medium
verifier: skill_selection
gold_skills: [python-cpu-profile]
negative_skills: [postgres-slow-query, python-memory-leak]
split: test
robustness_tags: [negation]
labelled_by: model
