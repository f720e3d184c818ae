# The paper's T3AL, for videos that are known to show one or more of the classes. It always reports one.
prompt: a video of action {}
presence: false
frame_step: 0.25
repeat_tolerance: 0
captioner: HuggingFaceTB/SmolVLM-256M-Instruct
