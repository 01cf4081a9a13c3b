#!/bin/bash
# Builds the test images from this machine's files, and pushes them to the lab's registry.
. "$(dirname "$0")/lib.sh"
[ "$ACTION" = start ] || exit 0
D=$STATE/images REG=127.0.0.1:5000
rm -rf "$D"; mkdir -p "$D"/base/{bin,usr/bin,etc,tmp,root,proc,sys,dev,workspace,opt} "$D"/{python,mpi/usr/bin,pause}
B=$D/base
cp /bin/busybox "$B/bin/"; cp /bin/bash-static "$B/bin/bash"
for applet in $(/bin/busybox --list); do [ -e "$B/bin/$applet" ] || ln -s busybox "$B/bin/$applet"; done
ln -s /bin/busybox "$B/usr/bin/env"; chmod 1777 "$B/tmp"
echo 'root:x:0:0:root:/root:/bin/sh' >"$B/etc/passwd"; echo 'root:x:0:' >"$B/etc/group"
install -m 755 "$HERE/probe" "$B/bin/probe"

# Every image starts up as NGC's do. Its ld.so cache names a libcuda that is there only once start-up links it.
cp -r "$HERE/start-up/." "$B/"; chmod -R a+rX "$B"
COMPAT=/usr/local/cuda/compat
mkdir -p "$B$COMPAT/lib" "$B/sbin"; cp /sbin/ldconfig "$B/sbin/"
gcc -shared -nostdlib -Wl,-soname,libcuda.so.1 -xc -o "$B$COMPAT/lib/libcuda.so.575.51.03" /dev/null
echo "$COMPAT/lib" >"$B/etc/ld.so.conf"; ldconfig -r "$B"
mv "$B$COMPAT/lib" "$B$COMPAT/lib.real"
# CUDA's own images have theirs in the folder itself.
mkdir -p "$D/cuda$COMPAT"; cp -P "$B$COMPAT"/lib.real/* "$D/cuda$COMPAT/"

PY=$(realpath /usr/bin/python3) LIB=/usr/lib/$(basename "$PY")
with_libraries "$D/python" "$PY" "$LIB"/lib-dynload/*.so
tar -ch --exclude=test --exclude='config-*' -C / "${LIB#/}" | tar -x -C "$D/python"
ln -s "$(basename "$PY")" "$D/python/usr/bin/python3"

ARCH=/usr/lib/$(gcc -print-multiarch)
mpicc -o "$D/allreduce" "$HERE/allreduce.c"
mapfile -t plugins < <(find "$ARCH"/openmpi/lib/openmpi3 "$ARCH"/pmix2/lib -name 'mca_*.so' |
    grep -vE 'ofi|ucx|uct|psm|openib|usnic|romio|pvfs|lustre')
with_libraries "$D/mpi" /usr/bin/mpirun /usr/bin/mpiexec /usr/bin/orted /usr/bin/ssh "${plugins[@]}"
cp -rL --parents /etc/openmpi /usr/share/openmpi "$ARCH"/pmix2/share -t "$D/mpi"
cp "$D/allreduce" "$D/mpi/usr/bin/"

printf '#include <signal.h>\n#include <unistd.h>\nvoid q(int s){_exit(0);}\nint main(){signal(SIGTERM,q);signal(SIGCHLD,SIG_IGN);for(;;)pause();}' |
    gcc -static -Os -xc -o "$D/pause/pause" -
install -D "$HERE/standins/aiperf.py" "$D/aiperf/usr/bin/aiperf"
for layer in base cuda python aiperf mpi pause; do tar -C "$D/$layer" -cf "$D/$layer.tar" .; done

push() {  # push NAME LAYERS MUTATE_FLAGS...
    local ref=$REG/$1 layers=$2; shift 2
    crane append -f "$layers" -t "$ref" >/dev/null 2>&1
    crane mutate "$ref" --set-platform "linux/$(dpkg --print-architecture)" -t "$ref" "$@" >/dev/null 2>&1
}
settings=(
    --workdir /workspace
    --env PATH=/usr/local/bin:/usr/bin:/bin --env FROM_IMAGE=image --env REPLACED=image --env EMPTIED=image
    --env BASH_ENV=/etc/shinit_v2 --env "_CUDA_COMPAT_PATH=$COMPAT" --env "LD_LIBRARY_PATH=$COMPAT/lib"
    --env PIP_CONSTRAINT=/etc/pip/constraint.txt --env PYTORCH_VERSION=2 --env NVIDIA_VISIBLE_DEVICES=all
)
common=("${settings[@]}" --entrypoint /opt/nvidia/nvidia_entrypoint.sh)
push test/base:1 "$D/base.tar" "${common[@]}" --cmd probe,default-argument
push test/graphics:1 "$D/base.tar" "${common[@]}" --env NVIDIA_DRIVER_CAPABILITIES=compute,graphics
push test/cuda:1 "$D/base.tar,$D/cuda.tar" "${common[@]}" \
    --env 'NVIDIA_REQUIRE_CUDA=cuda>=12.9 brand=tesla,driver>=535,driver<536 brand=tesla,driver>=550,driver<551'
push test/program:1 "$D/base.tar" "${settings[@]}" --entrypoint /bin/probe
push test/python:1 "$D/base.tar,$D/python.tar" "${common[@]}"
push test/aiperf-standin:1 "$D/base.tar,$D/python.tar,$D/aiperf.tar" "${settings[@]}" --entrypoint /bin/bash,-c
push test/mpi:1 "$D/base.tar,$D/mpi.tar" "${common[@]}"
push test/mpi-python:1 "$D/base.tar,$D/mpi.tar,$D/python.tar" "${common[@]}"
push test/pause:1 "$D/pause.tar" --entrypoint /pause
