"""What all trainers share: one loop, one checked export, and pretrained networks."""
