# A DGX-2 behind PBS, with Apptainer
version: 1
scheduler: pbs
runtime: apptainer
gpu: V100
gpus_per_node: 16
driver: 465.19.01
arch: amd64
default_time: 4h
max_time: 48h
max_queued: 2  # one running and one waiting
setup: [module load DGX-2]
pbs:
  queue: qdgx
  # account: PROJECT
