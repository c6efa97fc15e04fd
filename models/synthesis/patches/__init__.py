"""Defect patches, real or generated, blended into other images. Only `gan` needs torch."""
