# ResNet-18 in TensorFlow on a DGX-2's 16 GPUs
version: 1
name: resnet
image: nvcr.io/nvidia/tensorflow:19.02-py3
gpus: 16
command: mpiexec --bind-to socket -np 16 python /opt/tensorflow/nvidia-examples/cnn/resnet.py --layers=18 --precision=fp16 --batch_size=512
