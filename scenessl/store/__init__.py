"""The files that scenessl writes and reads back: keyframes, features and results."""
