station_format: 1
train: images/train
val: images/val
names:
  0: dent
