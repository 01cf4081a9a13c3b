# A NIM that serves Llama 3.1 8B
version: 1
name: llama
image: nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.4
gpus: 1
serve:                     # it is given NGC_API_KEY
  port: 8000
  # cache: /data/models    # by default ~/.cache/nim; on Kubernetes, a folder on a claim
  # replicas: 1..4         # Kubernetes only
  # engine: tensorrt_llm   # what the NIM operator downloads
apptainer:
  options: [--writable-tmpfs]  # a NIM writes under /opt/nim
