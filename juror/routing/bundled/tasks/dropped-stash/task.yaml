id: dropped-stash
category: git
difficulty: medium
verifier: skill_selection
gold_skills: [git-recover]
negative_skills: [git-purge-history]
split: dev
robustness_tags: [terse, typos]
labelled_by: model
