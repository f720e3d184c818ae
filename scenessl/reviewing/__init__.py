"""`scenessl review`: a local application in which a library of results is watched, corrected and exported."""
