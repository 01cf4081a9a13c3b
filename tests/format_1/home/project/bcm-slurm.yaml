# Base Command Manager's Slurm, with Pyxis
version: 1
scheduler: slurm
runtime: pyxis
slurm:
  partition: defq
  gpu_request: gres  # or gpus-per-node, gpus, none
  mpi: pmix
  # account: PROJECT

# With these, a job that cannot run is refused before it is queued.
# gpu: H100
# gpus_per_node: 8
# max_time: 48h

# With this, an image is imported once, and not on each node for each job.
# image_cache: /lustre/shared/images
