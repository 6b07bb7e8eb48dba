id: caption-from-nothing
category: media
difficulty: medium
verifier: skill_selection
gold_skills: [audio-transcribe, video-subtitles]
negative_skills: [video-compress]
split: dev
robustness_tags: [multi-skill]
labelled_by: model
