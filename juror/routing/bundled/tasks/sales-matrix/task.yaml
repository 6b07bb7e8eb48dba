id: sales-matrix
category: tables
difficulty: medium
verifier: skill_selection
gold_skills: [csv-reshape]
negative_skills: [timeseries-forecast, csv-join]
split: test
robustness_tags: [paraphrase]
labelled_by: model
