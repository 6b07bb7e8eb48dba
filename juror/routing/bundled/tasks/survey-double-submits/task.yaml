id: survey-double-submits
category: tables
difficulty: easy
verifier: skill_selection
gold_skills: [csv-deduplicate]
negative_skills: [csv-reshape, csv-repair]
split: test
robustness_tags: [paraphrase]
labelled_by: model
