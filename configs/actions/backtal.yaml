# BackTAL at a size that trains on a CPU. Every setting that is not here is the default.
method: backtal
log_every: 20
