id: login-guessing
category: http
difficulty: medium
verifier: skill_selection
gold_skills: [api-rate-limit]
negative_skills: [api-client-retry, k8s-autoscaling]
split: test
robustness_tags: [paraphrase]
labelled_by: model
