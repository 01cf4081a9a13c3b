# Packages, limits and files.
version: 1
rules:
- id: no-passwd-entry
  summary: The container runs as a user id that its /etc/passwd does not have, and the program asked for the user's name.
  fix: "Set a name, which Python takes first: `env: {USER: user}`. A program that reads /etc/passwd itself needs `user: image`."
  by_hand: Pass `-e USER`, or mount the host's /etc/passwd read-only.
  explains: [compile-failed, package-versions]
  match: ['getpwuid\(\): uid not found', 'No username set in the environment', 'No user exists for uid']
  unless: &CALM '(?-i:\bWARN(?:ING)?\b|[a-z]Warning\b|\bINFO\b|\bDEBUG\b|\[NeMo W |\[W\])'
- id: open-files
  summary: A process reached its limit on open files. A data loader's workers pass each tensor as one.
  fix: >-
    Start `command` with `ulimit -n $(ulimit -Hn);`. For Docker and Podman, raise nofile in the site's `ulimits`. Or use
    fewer loader workers, or PyTorch's sharing strategy file_system.
  by_hand: "`docker run --ulimit nofile=1048576`"
  explains: [shm-too-small, nccl-error, rendezvous-failure]
  match: ['Too many open files', 'received 0 items of ancdata']
  unless: [*CALM, 'inotify|fsnotify|watcher']
- id: thread-limit
  rank: symptom
  summary: A process could not start a thread. The limit on processes is reached, or an old Docker forbids the call that a new image uses.
  fix: Lower OMP_NUM_THREADS and the number of workers, or have the limit raised (`ulimit -u`, or the pod's limit on pids).
  test: '"Operation not permitted" for the very first thread means Docker before 20.10.10, which needs an upgrade.'
  explains: [segfault, native-abort]
  match: |
    can't start new thread
    pthread_create failed
    Thread creation failed: Resource temporarily
    fork: (?:retry: )?Resource temporarily unavailable
    (?:failed to spawn|could not create|unable to create) (?:\w+ )?thread
    ThreadPoolBuildError
- id: stale-file-handle
  rank: symptom
  summary: A file on a network file system was replaced or removed by another node while this one had it open.
  fix: Let only one rank write each file, and keep caches on the node, under /tmp. If nothing else wrote there, tell the administrator.
  match: Stale (?:NFS )?file handle
  unless: *CALM
- id: file-locks
  rank: symptom
  summary: The program could not lock a file. The file system has no locks, or another process holds this one.
  fix: Keep the cache, such as HF_HOME, on a file system with flock, or on the node. Remove a lock that a dead job left.
  match: ['No locks available', 'FileSystem does not appear to support flock', 'The file lock \S+ could not be acquired', 'Error: .*unable to lock file']
  unless: *CALM
- id: file-locks
  rank: symptom
  match: 'OSError: \[Errno (?:5|38|95|524)\] '
  needs: fcntl\.flock\(
- id: hf-cache-race
  rank: symptom
  summary: Several ranks or nodes filled one Hugging Face cache at once, and one removed what another was writing.
  fix: Prepare the model or the data set once beforehand, or on one rank while the others wait.
  explains: [stale-file-handle]
  match: ['Error: \[Errno (?:2|17|39)\] .*\.incomplete', 'Stale file handle.*(?:huggingface|\.arrow\b.*cache)']
- id: variable-clash
  summary: Kubernetes has set a variable such as VLLM_PORT to a Service's address, as the Service has the program's name.
  fix: Rename the Service, or set enableServiceLinks to false in the pod.
  match: ['_PORT \S+ appears to be a URI', "invalid literal for int\\(\\) with base 10: 'tcp://"]
- id: variable-clash
  summary: The program takes CUDA_VISIBLE_DEVICES for numbers, and it holds UUIDs, as with MIG or under PBS.
  fix: Take a newer release of the program, or set the variable to numbers, from 0, at the start of `command`.
  match: "invalid literal for int\\(\\) with base 10: '(?:GPU|MIG)-"
- id: storage-error
  rank: symptom
  summary: The file system failed a read or a write.
  fix: Check that the disk and your quota have room. Otherwise tell the administrator, with the node and the time.
  alternatives: [disk-full]
  test: "`df -h` and `quota -s` for that folder."
  match: ['Error: \[Errno (?:5|107|108)\] ', 'PytorchStreamWriter failed writing', 'inline_container\.cc.*unexpected pos']
  unless: *CALM
- id: file-missing
  rank: symptom
  summary: A path is a file where a folder is needed, or the other way round.
  fix: Check the path, and `mounts`. Docker makes an empty folder for a source that does not exist.
  match: |
    (?:NotA|IsA)DirectoryError: \[Errno
  names: |
    directory: '([^']+)'
  unless: *CALM
- id: file-missing
  rank: warning
  summary: A file or a program that is needed is not in the container.
  fix: >-
    Check its path, and that `mounts` or `code` brings it in. If an earlier step should have written it, read that
    step's log.
  match: |
    ^(?:\S+ )?FileNotFoundError: (?:\[Errno 2\] )?No such file or directory
  also: FileNotFoundError
  names: |
    directory: ['"]?([^\s'"]+)
- id: socket-path
  summary: The path of a Unix socket is too long, as TMPDIR or Ray's folder is deep in a file system.
  fix: "Set a short one: `env: {TMPDIR: /tmp, RAY_TMPDIR: /tmp}`."
  match: ['AF_UNIX path (?:too long|length cannot exceed)', 'ipc path .* is longer than \d+ characters']

- id: numpy-abi
  rank: symptom
  summary: A compiled package was built for another NumPy than the one that is installed, as after a `pip install` brought NumPy 2.
  fix: "Keep the image's own NumPy, as with `pip: [\"numpy<2\"]`, or upgrade the package that is being imported."
  explains: [package-versions, module-not-found]
  match: |
    numpy\.\w+ size changed, may indicate binary incompatibility
    numpy\._?core\.(?:multiarray|umath) failed to import
    Error: _ARRAY_API not found
    Error: Numpy is not available
    Error: module compiled against (?:API|ABI) version
    Error: .*was removed in the NumPy 2
    Error: module 'numpy' has no attribute
    Error: No module named 'numpy\._core
    Error: Numba needs NumPy
    ImportError: A module that was compiled using NumPy
  unless: *CALM
- id: numpy-abi
  rank: warning
  also: numpy|import|array
  match: A module that was compiled using NumPy 1\.x cannot be run
- id: library-clash
  variant: nccl-kernels
  rank: symptom
  summary: NCCL's kernels did not load. This NCCL was built for another CUDA, or without code for this GPU.
  fix: Use the NCCL that is built for the image's CUDA, and keep other copies out of LD_LIBRARY_PATH.
  alternatives: [no-kernel-image, driver-too-old]
  test: The line "NCCL version" names its CUDA. Compare that with the GPU's and the driver's needs.
  explains: [nccl-error]
  match: |
    Cuda failure (?:500 )?'named symbol not found
- id: library-clash
  rank: symptom
  summary: Two versions of a CUDA library, such as cuDNN, cuBLAS or NCCL, are mixed, most often the image's and one from pip or the host.
  fix: Keep the image's own torch and its libraries, and keep other CUDA folders out of LD_LIBRARY_PATH.
  by_hand: "`pip list | grep nvidia-` shows the copies from pip, and `LD_DEBUG=libs` which one is loaded."
  explains: [torch-abi-mismatch, library-not-found, cuda-library-error, native-abort]
  match: |
    undefined symbol: _*(?:nvJitLink|nccl[A-Z]|cublas|cudnn|cusparse|cusolver|cupti|nvshmem|nvrtc|cuda[A-Z])
    libcudnn\w*\.so[.\d]*: undefined symbol
    symbol \S+,? version lib(?:cu|nv)\S+ not defined
    cuDNN version incompatibility
    CUDNN_STATUS_(?:VERSION_MISMATCH|SUBLIBRARY_)
    Loaded runtime CuDNN library: .* but source was compiled with
    Multiple libcudart libraries found
  unless: *CALM
- id: library-clash
  rank: symptom
  summary: A compiled package was built against another version of a library than the one that was loaded.
  fix: Install the package and the library in versions that belong together, or build the package in this image.
  by_hand: "`c++filt SYMBOL` tells whose symbol it is, and `ldd FILE` which library was taken."
  explains: [triton-model-load]
  names: |
    ([\w.+-]+\.so[.\d]*): undefined symbol
  match: ['(?:Error|unable to load shared library): \S+ undefined symbol']
  unless: *CALM
- id: pip-install
  rank: symptom
  summary: The packages that were asked for conflict with each other, or with the versions that the image pins in /etc/pip/constraint.txt.
  fix: Loosen your own pins, or take an image that has the version you need. Clearing PIP_CONSTRAINT lifts the image's pins, and may break its torch.
  match: ['ResolutionImpossible', 'have conflicting dependencies', 'The user requested \(constraint\)', 'No solution found when resolving']
- id: pip-install
  rank: symptom
  summary: A package has no build for this Python or processor, as often on arm64, or did not compile.
  fix: Take a version that has a wheel for it, or an image that has the package. An extension of PyTorch needs --no-build-isolation.
  match: |
    No matching distribution found for
    Could not find a version that satisfies the requirement
    is not a supported wheel on this platform
    doesn't have a source distribution or wheel for the current platform
- id: pip-install
  rank: vague
  summary: A package did not build or install. The compiler's or pip's own message is above.
  fix: Take a version that has a wheel, or an image that has the package. An extension of PyTorch needs --no-build-isolation.
  match: ['Failed (?:building|to build) (?:wheel|installable wheels|`)', 'error: (?:subprocess-exited-with-error|metadata-generation-failed|externally-managed-environment|uninstall-no-record-file)']
- id: package-versions
  rank: symptom
  summary: Two Python packages are in versions that do not go together, so one lacks what the other asks of it.
  fix: >-
    Keep the image's versions, or upgrade both together; `pip check` lists the known conflicts. A model's own code, or
    a script from a repository, may need the release that it was written for.
  explains: [module-not-found]
  names: |
    cannot import name '(\w+)'
    no attribute '(\w+)'
    No module named '([\w.]+)'
  match: |
    ImportError: cannot import name '\w+' from '(?![\w.]+' \(/(?:code|workspace)/\w+\.py)
    AttributeError: module '[\w.]+' has no attribute
    is required for a normal functioning of this module, but found
    Error: .*requires? (?:the latest version of|\W?[\w-]+ ?>= ?\d)
    we now require users to upgrade torch to at least
    Error: .*version \([\w.+]+\) does not match \S+ version
    is already used by a Transformers (?:config|model)
    Descriptors can ?not (?:not )?be created directly
    Detected (?:incompatible|mismatched) Protobuf Gencode
    Dataset scripts are no longer supported
    Loading a dataset cached in a \w+ is not supported
    can only be an entire path component
    Error: .*(?:upgrade|update) (?:your )?\W?(?:transformers|torch|accelerate|peft|vllm|flashinfer|bitsandbytes)\b
    Error: Unsupported .*version \d.*(?:supported|required|expected)
    Error: .*(?:flash-attn|Transformer.?Engine|TE) (?:version )?\W{0,3}\d[\d.]+.*(?:is required|not supported)
    Error: No module named '(?:transformers|vllm|megatron\.core|nemo|tensorrt_llm|huggingface_hub|torchvision|diffusers)\.\w
    '(?:tensorrt|tensorrt_bindings)\.[\w.]+' object has no attribute
    Error: '\w+Config' object has no attribute
    Error: Feature type '\w+' not found
    '\w*(?:Cache|Tokenizer\w*|TokenizersBackend)' object has no attribute
    Could not import module '\w+'\. Are this object's requirements
    Keras 3, but this is not yet supported
    VersionConflict: \S
  unless: [*CALM, 'partially initialized|Failed to import Triton']
- id: api-mismatch
  rank: symptom
  summary: >-
    A function was called with arguments that it does not take. The caller was written for another version of the
    library, or has a mistake.
  fix: Use the release of the library that the caller asks for, or the scripts that came with this image.
  names: |
    keyword argument '(\w+)'
  match: |
    TypeError: .*got an unexpected keyword argument
    TypeError: .*(?:missing \d+ required (?:positional|keyword-only)|takes .* positional arguments? but|got multiple values for)
    TypeError: .*incompatible (?:function|constructor) arguments
    Error: .*expected at most \d+ argument\(s\) but received
    model_kwargs. are not used by the model
  unless: *CALM
- id: bad-arguments
  rank: symptom
  summary: The program does not accept one of its options or settings. Their names change between versions.
  fix: >-
    Compare them with --help in this image. If the image's entrypoint is the program itself, give only its
    arguments, or set `entrypoint: false`.
  test: >-
    If the option is spelt as this release documents it, look at the shell's quoting and line breaks, and at which
    program received it.
  names: |
    (?:arguments?|option):? '?(--[\w-]+)
  match: |
    : error: (?:unrecognized arguments|argument \S+: |the following arguments are required|ambiguous option)
    Error: (?:No such (?:option|command)|Missing (?:option|argument)|Invalid value for) ?[:'"]
    Some (?:specified arguments|keys) are not used by the HfArgumentParser
    Could not override '
    omegaconf\.errors\.\w+: \S
    Error: Key '\w+' is not in struct
    Missing mandatory value: \S
    Cannot find primary config
    Extra inputs are not permitted
    LLM got invalid argument
    tritonserver: unrecognized option
    \[E\] Unknown option: \S
    exec: --: invalid option
    unknown (?:shorthand )?flag: \S
  unless: [*CALM, 'sbatch|srun|salloc']
