version: 1
rules:
- id: daemon-access
  summary: Docker's daemon is not running, or you may not use it.
  fix: "`ngcflow doctor` says which. `--target podman` and `--target apptainer` need no daemon."
  by_hand: Start it with `systemctl start docker`, or join the group docker and log in again.
  match: |
    Cannot connect to the Docker daemon
    permission denied while trying to connect to the Docker
    failed to connect to the docker API
- id: user-namespaces
  summary: This node does not let users make the namespaces that a container without root needs.
  fix: It takes an administrator. `ngcflow doctor --on-node` shows when a container can start.
  by_hand: >-
    Set user.max_user_namespaces above 0, and kernel.unprivileged_userns_clone to 1. Ubuntu 24.04 also needs an
    AppArmor profile for the runtime. Podman needs a range in /etc/subuid.
  match: |
    (?:failed to|could not) (?:create|unshare) (?:new )?user namespace
    user namespaces? (?:are|is) (?:not enabled|disabled)
    Could not write info to setgroups
    insufficient UIDs or GIDs available in user namespace
    cannot clone: Operation not permitted
    pyxis: (?:seccomp filter failed|couldn't join \w+ namespace)
    enroot-\w+: failed to (?:(?:create|join) \w+ namespace|register seccomp filter)
    kernel lacks support for ambient capabilities
- id: ulimit-refused
  summary: The runtime may not raise a limit, such as that on locked memory, as far as it was asked to.
  fix: "Set `ulimits: {}` in the site, or values within `ulimit -Ha`."
  by_hand: Leave out `--ulimit memlock=-1`, or raise the hard limit of the daemon or the user.
  match: ['error setting rlimit', 'setrlimit `?RLIMIT_\w+`?: Operation not permitted']
- id: fuse-unavailable
  summary: The image's file cannot be mounted, as this node has no FUSE or loop device for you.
  fix: "Have it unpacked for each run: `apptainer: {options: [--unsquash]}`."
  by_hand: Make /dev/fuse readable and writable, and install squashfuse.
  match: |
    failed to open /dev/fuse
    fuse: device not found
    squashfuse\w* (?:exited|failed to mount)
    failed to find loop device
    \[ERROR\] (?:Failed to mount: |Command not found: (?:squashfuse|fuse-overlayfs))
- id: image-file
  summary: The image's file or folder is not on the node, or another argument was taken for it.
  fix: Check `image`, and that the compute nodes see its folder. A login node's /tmp is not theirs.
  match: |
    could not open image \S+ .*no such file
    The image file .* is gone, or cannot be read
    No such file or directory: \S+\.sqsh
    \[ERROR\] No such file or directory: /
  names: |
    (?:open image|directory:) (/[^\s:]+)
- id: image-file
  summary: The image's file is cut short, or is not in this runtime's format.
  fix: Delete it, and pull it again. Enroot takes .sqsh files, and Apptainer .sif.
  match: |
    \[ERROR\] Invalid image format: /
    image format not recognized
    SIF image \S+ is corrupted
    Can't find a (?:valid )?SQUASHFS superblock
- id: image-file
  summary: Pyxis took the file's name for an image in a registry, as it does not start with / or ./.
  fix: Give the file's absolute path.
  explains: [registry-auth, tag-not-found, enroot-import, invalid-image-name]
  match: |
    pyxis: importing docker image: \S+\.(?:sqsh|sqfs|squashfs|sif)\b
  names: |
    docker image: (\S+)
- id: image-file
  summary: This node has no container of that name. Named containers are kept on each node, and often only for one job.
  fix: Give the image too. To keep a changed container, export it to a .sqsh file and use that.
  match: |
    a container with name \S+ does not exist
- id: mount-missing
  summary: Something that was to be mounted does not exist on the node, or cannot be mounted there.
  fix: Check `mounts`, `code` and `image`. A compute node may not see all the folders that the login node does.
  test: >-
    If the source exists on that node, it is the target: it lies in a read-only place, is a file where a folder is
    mounted, or is missing where the runtime cannot make it.
  names: |
    (?:not exist:|mount source|statfs|failed to mount:) (/[^\s:]+)
  match: |
    bind source path does not exist
    mount source \S+ doesn't exist
    enroot-mount: failed to
    Error: statfs \S+ no such file or directory
    error while creating mount source path
    error mounting .* to rootfs at
    --container-mounts: (?:source path does not exist|invalid format)
    pyxis: mount (?:source|target) must be
    while mounting \S+ could not mount
    destination \S+ doesn't exist in container
- id: enroot-folders
  summary: Enroot cannot make its working folders. Batch jobs often have no /run/user/UID.
  fix: Export ENROOT_RUNTIME_PATH, ENROOT_CACHE_PATH and ENROOT_DATA_PATH in the site's `setup`, or ask the administrator.
  by_hand: Pyxis takes them only from /etc/enroot/enroot.conf.
  match:
    - 'mkdir: cannot create directory \W+(?:run/user/\d|\S*(?:enroot|pyxis))'
- id: enroot-folders
  summary: >-
    Pyxis cannot make its own folder on the compute node. Its runtime_path, by default /run/pyxis, is missing or not
    writable.
  fix: >-
    An administrator must make that folder, or correct runtime_path in plugstack.conf, and restart slurmd on the node.
  match: |
    pyxis: (?:slurmd: )?couldn't (?:mkdir|chown)
  names: |
    (?:mkdir|chown) (/[^\s:]+)
- id: workdir-missing
  summary: The folder in which the command should start does not exist in the container.
  fix: Correct `workdir`, or mount something there with `code` or `mounts`.
  match: |
    chdir to cwd .* failed
    workdir \S+ does not exist on container
    failed to (?:set working directory|change directory)
    pyxis: couldn't chdir to
    does not record a WORKDIR
- id: workdir-missing
  summary: >-
    The runtime may not enter the folder that it was started from, as with --fakeroot on NFS.
  fix: >-
    Start it from a local folder, or without --fakeroot.
  match: |
    Failed to restore current working directory: Permission denied
- id: noexec-mount
  summary: The image's own programs may not be run, most often as Enroot's data folder is mounted noexec.
  fix: Put ENROOT_DATA_PATH on a file system that allows programs.
  test: >-
    `findmnt -T FOLDER` shows noexec. Otherwise look at the folder's permissions and your umask.
  match: |
    enroot-\w+: failed to execute: /(?:usr/)?bin/\w+: Permission denied
- id: command-not-found
  summary: The container has no such command, or it is not executable.
  fix: >-
    Check `command`, and that `code` or `mounts` brings the file in. A list is one program and its arguments; shell
    syntax needs a string. A script with Windows line ends fails in the same way.
  test: >-
    If the file is in the image, its folder is not on the PATH there, as with a conda environment that is not activated,
    or its #! line names a program that is missing.
  match: |
    executable file (?:\S+ )?not found in \$PATH
    exec: \\*"[^"]+": (?:stat .*no such file or directory|permission denied)
    \bexec \S+(?: failed)?: (?:no such file or directory|permission denied)
    enroot-\w+: failed to execute
    error: execve\(\): .*(?:No such file|Permission denied)
    \bexec: \S+: not found
    bad interpreter
- id: command-not-found
  summary: The script was not found.
  fix: Check its name in `command`, and that `code` or `mounts` brings it in. A relative path starts at `workdir`.
  match: |
    can't open file '[^']+': \[Errno 2\]
# No log shows this cause: lost_paths.py names it.
- id: path-not-mounted
  rank: symptom
  summary: The program looked for a path that is not in the container.
  fix: >-
    Mount the folder with `code`, `output` or `mounts`. Then give the program the container's path: /code, /output or
    the mount's target.
  explains: [command-not-found]
# A script goes on after this, so it counts only if the job then failed.
- id: command-not-found
  rank: warning
  match: ': command not found$'
  needs: ['exit code(?: is|:)? +127\b', 'exited with (?:code|status) 127\b']
- id: command-not-found
  rank: vague
  match: 'exit code(?: is|:)? +127\b'
- id: read-only
  rank: symptom
  summary: >-
    The program may not write or read a path. It is in a mount with `:ro` or in one of the image's own folders, or
    belongs to another user.
  fix: >-
    Write to /output, $HOME or /tmp, or mount a folder there without `:ro`. Point caches such as HF_HOME at one of those in `env`.
    With Docker or Podman, `user: root` may write anywhere.
  names: |
    (?:denied|file system): '([^']+)'
  match: |
    (?:OS|Permission|IO)Error: \[Errno (?:30|13)\] (?:Read-only file system|Permission denied)
    (?:Permission denied|Read-only file system) \(os error
    PermissionError at \S+ when downloading
  unless: Warning\b|\bINFO\b|Ignor
- id: secret-missing
  summary: One of the workload's `secrets` has no value.
  fix: Export it before `ngcflow run`, or put it in ~/.config/ngcflow/secrets/NAME with mode 600.
  match: The secret \w+ is not set\.
- id: site-setup
  summary: A command in the site's `setup` failed on the node. Its own message is just above.
  fix: Run the entry in a login shell on a compute node, whose modules may differ from the login node's.
  match: Entry \d+ of the site's setup failed
- id: fuse-unavailable
  rank: symptom
  summary: Enroot could not mount its overlay with the kernel's own file system as this user.
  fix: An administrator must upgrade Enroot, or turn ENROOT_NATIVE_OVERLAYFS off, so that it uses fuse-overlayfs.
  match: |
    mount: drop permissions failed
- id: container-start
  rank: symptom
  summary: NVIDIA's hook could not put the driver's files and devices into the container.
  fix: >-
    It is for the node's administrator. `ngcflow doctor --on-node` shows the Container Toolkit's version, and starts a
    tiny container in the same way.
  by_hand: Upgrade libnvidia-container.
  alternatives: [container-toolkit-old, driver-library-mismatch]
  test: >-
    If it passes after a restart of Docker or the node, the driver was updated under it. Otherwise
    `nvidia-container-cli -k -d /dev/tty info` shows the step that fails.
  match: 'nvidia-container-cli[.\w]*: (?:mount|container|initialization|detection|permission) error'
- id: container-start
  rank: vague
  summary: The container did not start. This line only wraps the reason, which is beside it.
  fix: "`ngcflow doctor --on-node` starts a tiny container in the same way, and checks each part."
  test: >-
    If a plain ubuntu image starts without GPUs or mounts, add each back. If it fails too, it is the runtime on this
    node.
  match: |
    pyxis: (?:couldn't start container|container start failed|failed to import docker image)
    spank_pyxis\.so: \w+\(\) failed
    hooks\.d/\S+ exited with return code
    OCI runtime (?:create|start) failed
    FATAL: +container creation failed
    pyxis: (?:failed to (?:start container|create container filesystem)|container exited too soon)
    enroot-(?:nsenter|switchroot|unshare): failed to
    nvidia-container-runtime did not terminate successfully
    error executing hook \S*nvidia
    error running (?:createContainer|prestart) hook
