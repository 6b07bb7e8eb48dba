id: screen-reader-blank
category: documents
difficulty: hard
verifier: skill_selection
gold_skills: [pdf-ocr]
negative_skills: [pdf-redact, pdf-fill-forms]
split: test
robustness_tags: [symptom-only]
labelled_by: model
