id: no-such-host-in-cluster
category: kubernetes
difficulty: medium
verifier: skill_selection
gold_skills: [k8s-networking]
negative_skills: [k8s-pending, api-client-retry]
split: test
robustness_tags: [error-message]
labelled_by: model
