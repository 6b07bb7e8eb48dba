id: garbled-then-match
category: tables
difficulty: hard
verifier: skill_selection
gold_skills: [csv-repair, csv-join]
negative_skills: [csv-reshape]
split: test
robustness_tags: [multi-skill]
labelled_by: model
