"""FastGAN with the DMGF-SLE module and a perceptual loss, which makes new patches of one class."""
