"""The engineer's pages for devices, calibration, models, users and the audit trail."""
