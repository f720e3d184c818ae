# One machine with 8 GPUs. With no GPU, the same file trains on that many CPU processes.
#   accelerate launch --config_file configs/accelerate/gpus.yaml [--num_processes N] -m scenessl pretrain ...
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 8
