# Kubernetes with NVIDIA's GPU Operator
version: 1
scheduler: kubernetes
kubernetes:
  kind: job
  pull_secret: ngc-secret  # public images are pulled even if it is missing
  secret: ngc-api-secret   # holds a key for each of a workload's secrets
  # namespace: ml
  # runtime_class: nvidia  # where nvidia is not the nodes' default runtime
  # volumes:               # the claim that holds each host folder
  #   /data: {pvc: datasets}

# gpu: H100
# gpus_per_node: 8
