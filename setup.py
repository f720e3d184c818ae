"""Ships the top-level configs/ inside the package. All other metadata is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["scenessl*"]), "scenessl.configs"],
    package_dir={"scenessl.configs": "configs"},
    package_data={"scenessl": ["py.typed"], "scenessl.configs": ["*/*.yaml"], "scenessl.exporting": ["page/*"]},
    include_package_data=False,
)
