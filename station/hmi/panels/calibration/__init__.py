"""The wizards for the lens, the robot, the fiducials and the pick."""
