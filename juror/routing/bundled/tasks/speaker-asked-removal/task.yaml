id: speaker-asked-removal
category: media
difficulty: hard
verifier: skill_selection
gold_skills: [video-trim]
negative_skills: [audio-transcribe, pdf-redact]
split: test
robustness_tags: [misleading-term]
labelled_by: model
