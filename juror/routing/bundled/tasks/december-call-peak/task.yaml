id: december-call-peak
category: analytics
difficulty: hard
verifier: skill_selection
gold_skills: [timeseries-forecast]
negative_skills: [timeseries-anomalies, k8s-autoscaling]
split: test
robustness_tags: [misleading-term]
labelled_by: model
