# T3AL as its authors run it on THUMOS14, with one class in each video.
max_classes: 1
prompt: a video of action {}
presence: false
frame_step: 0.25
repeat_tolerance: 0
captioner: HuggingFaceTB/SmolVLM-256M-Instruct
