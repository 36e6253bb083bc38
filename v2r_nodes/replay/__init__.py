"""Bags in and out: the recorder, readers for other people's bags, and the rerun. None of it needs ROS."""
