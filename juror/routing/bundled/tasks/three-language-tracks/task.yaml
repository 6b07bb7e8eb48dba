id: three-language-tracks
category: media
difficulty: medium
verifier: skill_selection
gold_skills: [video-subtitles]
negative_skills: [audio-transcribe, video-compress]
split: test
robustness_tags: [paraphrase]
labelled_by: model
