id: smallest-detectable
category: analytics
difficulty: hard
verifier: skill_selection
gold_skills: [ab-test-sample-size]
negative_skills: [ab-test-analysis, timeseries-forecast]
split: test
robustness_tags: [paraphrase]
labelled_by: model
