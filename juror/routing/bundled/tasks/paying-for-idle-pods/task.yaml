id: paying-for-idle-pods
category: kubernetes
difficulty: medium
verifier: skill_selection
gold_skills: [k8s-autoscaling]
negative_skills: [api-rate-limit, k8s-pending]
split: test
robustness_tags: [paraphrase]
labelled_by: model
