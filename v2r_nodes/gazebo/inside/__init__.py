"""Scripts for Gazebo's own Python, which has its bindings. They import nothing from this package."""
