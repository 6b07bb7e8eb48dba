id: two-pydantics
category: python
difficulty: medium
verifier: skill_selection
gold_skills: [python-dependency-conflict]
negative_skills: [git-revert, python-flaky-tests]
split: test
robustness_tags: [paraphrase]
labelled_by: model
