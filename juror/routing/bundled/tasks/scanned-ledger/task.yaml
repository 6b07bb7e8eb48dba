id: scanned-ledger
category: documents
difficulty: hard
verifier: skill_selection
gold_skills: [pdf-ocr, pdf-extract-tables]
negative_skills: [pdf-fill-forms]
split: dev
robustness_tags: [multi-skill]
labelled_by: model
