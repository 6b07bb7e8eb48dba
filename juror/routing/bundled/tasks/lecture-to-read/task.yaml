id: lecture-to-read
category: media
difficulty: medium
verifier: skill_selection
gold_skills: [audio-transcribe]
negative_skills: [video-subtitles, video-trim]
split: test
robustness_tags: [paraphrase]
labelled_by: model
