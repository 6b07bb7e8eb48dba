id: course-certificates
category: documents
difficulty: medium
verifier: skill_selection
gold_skills: [pdf-fill-forms]
negative_skills: [pdf-ocr, pdf-extract-tables]
split: test
robustness_tags: [paraphrase]
labelled_by: model
