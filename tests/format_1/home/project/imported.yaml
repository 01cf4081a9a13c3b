image: nvcr.io/nvidia/pytorch:25.06-py3
user: image
gpus: all  # a cluster needs a number, or a site with gpus_per_node
shm: 8G
workdir: /data
mounts: [/data:ro]
ports: [8888]
env:
  LR: '0.1'
command: [python, train.py]
