"""TC-CycleGAN, which turns good tiles into defective ones, and plain CycleGAN to compare it with."""
