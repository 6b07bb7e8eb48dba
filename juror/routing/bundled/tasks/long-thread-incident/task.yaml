id: long-thread-incident
category: writing
difficulty: hard
verifier: skill_selection
gold_skills: [write-postmortem]
negative_skills: [k8s-crashloop, git-revert]
split: test
robustness_tags: [long, distractor]
labelled_by: model
