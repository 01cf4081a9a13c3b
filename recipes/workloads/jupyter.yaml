# JupyterLab on one GPU; its log has the address
version: 1
name: jupyter
image: nvcr.io/nvidia/pytorch:25.06-py3
code: .
gpus: 1
time: 8h
ports: [8888]
# A published port needs 0.0.0.0. On the host's network, only Jupyter's random token keeps others out.
command: [jupyter, lab, --no-browser, --allow-root, --ip=0.0.0.0, --port=8888]
