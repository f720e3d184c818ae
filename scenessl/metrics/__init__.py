"""Scores of predictions against truth. The functions named here take plain arrays, and touch no file."""

from scenessl.metrics.arrays import score_detections, score_retrieval, score_scenes, score_segmentation, score_shots

__all__ = ["score_detections", "score_retrieval", "score_scenes", "score_segmentation", "score_shots"]
