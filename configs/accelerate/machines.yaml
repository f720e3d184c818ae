# Two machines with 8 GPUs each. Run this on both, with R = 0 on the one at ADDRESS and R = 1 on the other:
#   accelerate launch --config_file configs/accelerate/machines.yaml --machine_rank R --main_process_ip ADDRESS \
#       -m scenessl pretrain ...
# num_processes counts the processes of all the machines.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
