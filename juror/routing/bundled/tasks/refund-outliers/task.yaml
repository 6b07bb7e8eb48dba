id: refund-outliers
category: analytics
difficulty: medium
verifier: skill_selection
gold_skills: [timeseries-anomalies]
negative_skills: [ab-test-analysis, timeseries-forecast]
split: test
robustness_tags: [paraphrase]
labelled_by: model
