id: black-boxes-copyable
category: documents
difficulty: hard
verifier: skill_selection
gold_skills: [pdf-redact]
negative_skills: [pdf-ocr]
split: dev
robustness_tags: [symptom-only, misleading-term]
labelled_by: model
