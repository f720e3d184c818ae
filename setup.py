"""Ships the top-level configs/ and the shot detector's weights inside the package."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["scenessl*"]), "scenessl.configs", "scenessl.checkpoints"],
    package_dir={"scenessl.configs": "configs", "scenessl.checkpoints": "checkpoints"},
    package_data={
        "": ["py.typed", "*.pyi"],
        "scenessl.configs": ["*/*.yaml"],
        "scenessl.checkpoints": ["shot_detector.*"],
        "scenessl.exporting": ["page/*", "page/*/*"],
    },
    include_package_data=False,
)
