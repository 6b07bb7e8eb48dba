id: tokenizing-error
category: tables
difficulty: medium
verifier: skill_selection
gold_skills: [csv-repair]
negative_skills: [csv-join, csv-reshape]
split: test
robustness_tags: [error-message]
labelled_by: model
