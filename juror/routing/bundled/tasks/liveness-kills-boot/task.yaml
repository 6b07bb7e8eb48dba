id: liveness-kills-boot
category: kubernetes
difficulty: hard
verifier: skill_selection
gold_skills: [k8s-crashloop]
negative_skills: [k8s-networking, k8s-pending]
split: test
robustness_tags: [error-message, misleading-term]
labelled_by: model
