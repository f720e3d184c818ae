"""Finding actions in the features of a video: TW-FINCH, BackTAL, Segment-CNN and T3AL."""
