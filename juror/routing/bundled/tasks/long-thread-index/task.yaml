id: long-thread-index
category: databases
difficulty: hard
verifier: skill_selection
gold_skills: [postgres-slow-query]
negative_skills: [k8s-autoscaling, python-cpu-profile]
split: dev
robustness_tags: [long, distractor]
labelled_by: model
