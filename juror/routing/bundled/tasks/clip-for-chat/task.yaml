id: clip-for-chat
category: media
difficulty: medium
verifier: skill_selection
gold_skills: [video-trim, video-compress]
negative_skills: [audio-transcribe]
split: test
robustness_tags: [multi-skill]
labelled_by: model
