"""The one way between the controller and the HMI's process."""
