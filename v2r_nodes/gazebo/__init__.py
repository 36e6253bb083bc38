"""Gazebo in the robot's place: worlds and robots as SDF, the lock-step check, and the bridge to ROS."""
