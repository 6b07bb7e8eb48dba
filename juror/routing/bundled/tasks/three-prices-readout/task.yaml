id: three-prices-readout
category: analytics
difficulty: medium
verifier: skill_selection
gold_skills: [ab-test-analysis]
negative_skills: [ab-test-sample-size, timeseries-anomalies]
split: test
robustness_tags: [paraphrase]
labelled_by: model
