# pod: 127.0.0.1:5000/test/base:1@sha256:9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635
# Written by ngcflow for k8s. Submit it with: kubectl apply -f pod.k8s.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: pod-261231-9vbfs
  labels:
    app.kubernetes.io/managed-by: ngcflow
    app.kubernetes.io/instance: pod-261231-9vbfs
spec:
  backoffLimit: 0  # the default would run a failed job 6 more times
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: ngcflow
        app.kubernetes.io/instance: pod-261231-9vbfs
    spec:
      restartPolicy: Never
      shareProcessNamespace: true  # as PID 1, the program would ignore SIGTERM
      enableServiceLinks: false  # other Services' variables stay out
      containers:
        - name: main
          image: "127.0.0.1:5000/test/base:1@sha256:9369204a9f5950787bd0e08e64cecd3361c2d1bf3c56b1864b1f7c490f1f5635"
          args:
            - bash
            - -c
            - echo begun; sleep 500
          env:
            - {name: NGCFLOW_JOB_ID, value: "261231-9vbfs"}
            - {name: PET_NNODES, value: "1"}
            - {name: PET_NPROC_PER_NODE, value: "1"}
            - {name: PET_NODE_RANK, value: "0"}
            - {name: PET_MASTER_ADDR, value: "127.0.0.1"}
            - {name: PET_MASTER_PORT, value: "29500"}
            - {name: MASTER_ADDR, value: "127.0.0.1"}
            - {name: MASTER_PORT, value: "29500"}
            - {name: PYTHONUNBUFFERED, value: "1"}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          volumeMounts:
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: shm
          emptyDir:
            medium: Memory  # the default /dev/shm, 64 MB, crashes NCCL and data loaders
