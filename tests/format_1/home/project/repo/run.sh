docker run nvcr.io/nvidia/pytorch:latest
docker run nvcr.io/nvidia/pytorch:25.06-py3
docker run ghcr.io/team/app
docker run nvcr.io/my-org/app
docker run nvcr.io/nvidia/tensorrt
