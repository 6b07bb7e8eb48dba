id: insufficient-memory-nodes
category: kubernetes
difficulty: medium
verifier: skill_selection
gold_skills: [k8s-pending]
negative_skills: [k8s-crashloop]
split: dev
robustness_tags: [error-message, misleading-term]
labelled_by: model
