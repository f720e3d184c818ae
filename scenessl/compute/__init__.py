"""What every user of torch here shares: the choice of device and precision, and files of weights."""
