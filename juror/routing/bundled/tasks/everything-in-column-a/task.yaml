id: everything-in-column-a
category: tables
difficulty: medium
verifier: skill_selection
gold_skills: [csv-repair]
negative_skills: [csv-reshape]
split: dev
robustness_tags: [symptom-only, misleading-term]
labelled_by: model
