id: annual-report-segments
category: documents
difficulty: medium
verifier: skill_selection
gold_skills: [pdf-extract-tables]
negative_skills: [pdf-fill-forms, pdf-redact]
split: test
robustness_tags: [misleading-term]
labelled_by: model
