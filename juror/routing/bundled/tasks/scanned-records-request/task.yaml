id: scanned-records-request
category: documents
difficulty: hard
verifier: skill_selection
gold_skills: [pdf-ocr, pdf-redact]
negative_skills: [pdf-fill-forms]
split: test
robustness_tags: [multi-skill]
labelled_by: model
