# T3AL as its authors run it on THUMOS14, with one class in each video.
max_classes: 1
