#!/bin/bash
# Images of a real model server and of the real AIPerf. LAB_INFERENCE is what `lab install inference` made.
. "$(dirname "$0")/lib.sh"
[ "$ACTION" = start ] || exit 0
D=$STATE/inference REG=127.0.0.1:5000/test
rm -rf "$D"; mkdir -p "$D"/{llama,aiperf}

push() {  # push NAME BASE MUTATE_FLAGS...
    tar -c -C "$D/$1" . | pigz -1 >"$D/layer.tar.gz"
    crane append -b "$REG/$2:1" -f "$D/layer.tar.gz" -t "$REG/$1:1" >/dev/null 2>&1
    crane mutate "$REG/$1:1" -t "$REG/$1:1" "${@:3}" >/dev/null 2>&1
}

# Both keep their places, as their programs name them.
with_libraries "$D/llama" "$LAB_INFERENCE"/llama/bin/llama-server
push llama base --env "PATH=$LAB_INFERENCE/llama/bin:/usr/local/bin:/usr/bin:/bin"

ARCH=/usr/lib/$(gcc -print-multiarch)
with_libraries "$D/aiperf" "$ARCH"/lib{stdc++.so.6,pthread.so.0,rt.so.1,dl.so.2,util.so.1}
(cd / && cp -al --parents -t "$D/aiperf" "${LAB_INFERENCE#/}/aiperf")
# NVIDIA's image has a user of its own, and a shell for its entrypoint.
push aiperf python --env "PATH=$LAB_INFERENCE/aiperf/bin:/usr/bin:/bin" --entrypoint /bin/bash,-c --user 1000:1000
rm -r "$D"
