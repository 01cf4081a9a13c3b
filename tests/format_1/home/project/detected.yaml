# Written by `ngcflow site detect`. Check it with `ngcflow doctor`.
# Slurm 22.05.8, on the cluster lab: 2 nodes with 4 a100.
# Runtimes here: apptainer 1.4.5, enroot, podman 4.3.1, docker 28.2.2.

version: 1
scheduler: slurm
runtime: apptainer
# UNKNOWN: no shared scratch folder was found, so images go to ~/.cache
# image_cache: /scratch/USER/ngcflow/images
gpu: A100
gpus_per_node: 4
arch: x86_64
max_time: 24h
# driver: 535.161.08  # UNKNOWN: `ngcflow doctor --on-node` tells it

partitions:
  gpu: {}  # 2 nodes with 4 a100; the default

slurm:
  partition: gpu
  gpu_request: gres  # sbatch --test-only accepts it; types for `gpus: TYPE:N`: a100
  mpi: pmix  # srun has pmix, none, cray_shasta, pmi2, pmix_v4
