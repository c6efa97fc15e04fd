"""One reader for each label format. A reader finds the labels of each image, and parses them only when asked."""
