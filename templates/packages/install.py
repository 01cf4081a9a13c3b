"""Installs extra packages beside those of the Python that runs it. Its argument is a request, in JSON."""

import sys

sys.path[:] = filter(None, sys.path)  # No file in the working folder may pass for a module.

import contextlib
import fcntl
import glob
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.parse
import venv

FRAMEWORK = r"torch|tensorflow|jaxlib|paddlepaddle-gpu|mxnet"
# What is built for the CUDA of the image, or against its framework.
PROTECTED = (
    FRAMEWORK
    + r"|(nvidia|cuda|cupy|tensorrt|transformer-engine|jax-cuda\d+|nccl|cudnn)(-.*)?|(pytorch-)?triton"
    r"|torch(vision|audio|-tensorrt)|jax|apex|flash-attn|xformers|vllm|horovod"
)
# Second copies of libraries that an image has outside Python, which its framework would then load.
CUDA_LIBRARY = (
    r"nvidia-(cublas|cuda-(runtime|cupti|nvrtc)|cudnn|cufft|cufile|curand|cusolver|cusparse(lt)?|nccl"
    r"|nvjitlink|nvshmem|nvtx)(-cu\d+)?"
)
ALLOWED = "NGCFLOW_PIP_REPLACE"
# These would install elsewhere, or again what the image has.
UNWANTED = "USER TARGET PREFIX ROOT PYTHON UPGRADE FORCE_REINSTALL IGNORE_INSTALLED DRY_RUN QUIET".split()
SHORTEST_TOKEN = 8
LOGIN = r"(?<=://)[^/\s]+@"


class Refusal(Exception):
    """Its arguments are a message and a remedy."""


def canonical(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def distributions(path):
    found = {}
    for one in importlib.metadata.distributions(path=path):
        if one.metadata.get("Name"):
            found.setdefault(canonical(one.metadata["Name"]), one)
    return found


def write(path, lines, mode=0o644):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    os.chmod(path, mode)
    return path


def make_venv(folder):
    """pip sees the packages of the image from there, and never uninstalls one. Gives the site-packages."""
    venv.create(folder, symlinks=True)
    (site,) = glob.glob(glob.escape(folder) + "/lib/*/site-packages")
    library = os.path.dirname(os.__file__)
    # An isolated build drops all that is listed here, so the standard library must not be.
    visible = [path for path in sys.path if path != library and not path.endswith("lib-dynload")]
    if not importlib.util.find_spec("pip"):
        visible += glob.glob(library + "/ensurepip/_bundled/pip-*.whl")
    write(site + "/image.pth", visible)
    return site


def unexpanded(text, lines):
    """With ${NAME} again where pip has put its value into a URL, as that may be a token."""
    for name in re.findall(r"\$\{(\w+)\}", " ".join(line for line in lines if "://" in line)):
        value = os.environ.get(name, "")
        if len(value) >= SHORTEST_TOKEN:
            text = text.replace(value, "${" + name + "}")
    return text


def run_pip(folder, request, protected):
    """Gives its exit code and its output, in which no login is left."""
    pins = [f"{name}=={one.version}" for name, one in protected.items() if re.match(r"\d", one.version)]
    lines = request["requirements"]
    argv = [folder + "/bin/python", "-m", "pip", "install", "--no-user", "--no-input", "--no-cache-dir"]
    argv += ["--progress-bar=off", "--disable-pip-version-check", "--no-warn-script-location"]
    argv += ["-r", request.get("file") or write(folder + "/requirements.txt", lines)]
    argv += ["-c", write(folder + "/constraints.txt", pins + request["constraints"])]
    if request.get("exact"):
        argv.append("--no-deps")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    pip = subprocess.Popen(argv, cwd=request.get("cwd"), errors="replace", **streams)
    output = ""
    for line in pip.stdout:
        line = unexpanded(re.sub(LOGIN, "***@", line), lines)
        output += line
        if not line.startswith("Requirement already satisfied"):
            sys.stderr.write(line)
    return pip.wait(), output


def replacing(culprit, name, held):
    return Refusal(
        f"{culprit} would replace {held} in the image.",
        "Leave that out, allow the version that the image has, or choose another image.\n"
        f'To replace it all the same:  env: {{{ALLOWED}: {name}, PIP_CONSTRAINT: ""}}',
    )


def failure(output, protected):
    for name in re.findall(r"requested \(constraint\) ([\w.-]+)", output):
        pattern = "[-_.]+".join(canonical(name).split("-"))
        causes = re.findall(
            rf"(?im)^ +(?:The user requested |(.+ depends on ))({pattern}(?![\w.-]).*)", output
        )
        culprit = ", and ".join(map("".join, causes)) or "a requirement"
        name = canonical(name)
        if name in protected:
            return replacing(f"{culprit}: that", name, f"{name} {protected[name].version}")
        remedy = 'To lift those of the image:  env: {PIP_CONSTRAINT: ""}'
        return Refusal(f"{culprit}, but a constraint holds {name} at another version.", remedy)
    if re.search(r"(?m): No module named pip$", output):
        return Refusal("the image's Python has no pip.", "Choose an image that has pip.")
    errors = re.findall(r"(?im)^error: (.*)", output) or ["it gave no reason"]
    remedy = (
        "pip's output is above. If it cannot reach its index, set PIP_INDEX_URL to a mirror.\n"
        "On a cluster, the site's pull_on chooses whether a login node or a compute node installs."
    )
    if "git+ssh" in output:
        remedy += "\nThe install has no ssh key, so write git+https in place of git+ssh."
    return Refusal(f"the install failed: {errors[-1].rstrip('.')}.", remedy)


def modules_of(distribution):
    files = distribution.files or ()
    tops = {file.parts[0] for file in files if file.parts[1:] == ("__init__.py",)}
    return tops - {"nvidia", "cuda", "test", "tests", "examples", "benchmarks", "tools", "docs", "scripts"}


def check(added, protected, has_framework):
    """For what no constraint can forbid: the same library under another name."""
    owners = {module: name for name, one in protected.items() for module in modules_of(one)}
    for name, one in added.items():
        culprit = f"{name} {one.version}"
        for other_name, other in added.items():
            if name in (canonical(re.match(r"[\w.-]*", text)[0]) for text in other.requires or ()):
                culprit = f"{name} {one.version}, which {other_name} needs,"
        replaced = [owners[module] for module in modules_of(one) if module in owners]
        if name in protected:
            replaced = [name]
        if replaced:
            raise replacing(culprit, name, f"{replaced[0]} {protected[replaced[0]].version}")
        if has_framework and re.fullmatch(CUDA_LIBRARY, name):
            raise replacing(culprit, name, "a CUDA library")


def url_of(distribution):
    """For one that came from no index: the URL that gives the same again."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    url = re.sub(r"(?<=://)(?!git@)[^/\s]+@", "", origin.get("url", ""))
    fragments = []
    if "vcs_info" in origin:
        url = url.replace("file:///", "file://localhost/")  # An older pip wants a host there.
        url = f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    elif "archive_info" in origin and url.startswith("file:"):
        with open(urllib.parse.unquote(urllib.parse.urlsplit(url).path), "rb") as file:
            fragments.append("sha256=" + hashlib.sha256(file.read()).hexdigest())
    elif origin.get("archive_info", {}).get("hash"):
        fragments.append(origin["archive_info"]["hash"])
    if "subdirectory" in origin:
        fragments.append("subdirectory=" + origin["subdirectory"])
    return f"{url}#{'&'.join(fragments)}".rstrip("#")


def make_movable(folder, site):
    """The venv goes, and its scripts start the Python of the image."""
    for path in (site + "/image.pth", folder + "/pyvenv.cfg"):
        os.unlink(path)
    for entry in os.scandir(folder + "/bin"):
        if entry.is_symlink() or re.fullmatch(r"[aA]ctivate(\.\w+)?", entry.name):
            os.unlink(entry.path)
        elif entry.is_file():
            with open(entry.path, "rb") as file:
                text = file.read()
            if text.startswith(b"#!"):
                with open(entry.path, "wb") as file:
                    file.write(text.replace(os.fsencode(folder + "/bin/python"), os.fsencode(sys.executable)))


def add_activation(folder, request, image, added):
    shadowed = sorted({str(image[name].locate_file("")) for name in added if name in image})
    write(folder + "/hook/sitecustomize.py", [f"SHADOWED = {shadowed!a}", request["hook"]])
    programs = {"python", "python3", f"python3.{sys.version_info[1]}"}
    for one in image.values():
        programs |= {point.name for point in one.entry_points if point.group == "console_scripts"}
    programs = {name for name in programs if "/" not in name and shutil.which(name)}
    shim = write(folder + "/shims/.shim", [request["shim"]], 0o755)
    for name in programs | set(os.listdir(folder + "/bin")):
        os.symlink(os.path.basename(shim), f"{folder}/shims/{name}")
    write(folder + "/.gitignore", ["*"])
    write(folder + "/machine", [os.uname().machine])


def build(folder, request):
    image = distributions(sys.path)
    allowed = set(map(canonical, re.findall(r"[\w.-]+", os.environ.get(ALLOWED, ""))))
    protected = {name: one for name, one in image.items() if re.fullmatch(PROTECTED, name)}
    protected = {name: one for name, one in protected.items() if name not in allowed}
    site = make_venv(folder)
    code, output = run_pip(folder, request, protected)
    if code:
        raise failure(output, protected)
    added = distributions([site])
    has_framework = any(re.fullmatch(FRAMEWORK, name) for name in protected)
    check({name: one for name, one in added.items() if name not in allowed}, protected, has_framework)
    make_movable(folder, site)
    add_activation(folder, request, image, added)
    urls = {name: unexpanded(url_of(one), request["requirements"]) for name, one in sorted(added.items())}
    for path in glob.glob(glob.escape(site) + "/*.dist-info/direct_url.json"):
        with open(path, encoding="utf-8") as file:
            text = file.read()
        write(path, [unexpanded(text, request["requirements"])])
    return {
        "packages": {name: one.version for name, one in sorted(added.items())},
        "urls": {name: url for name, url in urls.items() if url},
    }


def install(store, request, name=None):
    """It is built beside its place, so that a folder that has its name is whole."""
    for path in glob.glob(glob.escape(store) + "/.part.*"):
        with contextlib.suppress(OSError):
            if time.time() - os.stat(path).st_mtime > 86400:
                shutil.rmtree(path)
    partial = tempfile.mkdtemp(prefix=".part.", dir=store)
    try:
        write(partial + "/.gitignore", ["*"])  # On a cluster, the store may be in the user's repository.
        outcome = build(partial, request)
        outcome["name"] = name or digest([request["image"], os.uname().machine, outcome])
        os.chmod(partial, 0o755)
        place = os.path.join(store, outcome["name"])
        try:
            os.rename(partial, place)
        except OSError:
            if not os.path.exists(place + "/machine"):
                raise
        return outcome
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def at_the_start(request):
    """Once for the tasks that share a scratch folder. It prints the folder."""
    store = os.path.join(tempfile.gettempdir(), f"ngcflow-packages-{os.getuid()}")
    os.makedirs(store, mode=0o700, exist_ok=True)
    if os.lstat(store).st_uid != os.getuid():
        raise Refusal(f"{store} belongs to another user.", "Set TMPDIR.")
    name = digest([request, sys.executable, os.environ.get("NGCFLOW_JOB_ID")])
    with open(f"{store}/{name}.lock", "w") as lock:
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.isdir(f"{store}/{name}"):
            install(store, request, name)
    print(f"{store}/{name}")


def before_the_queue(request):
    """The settings may hold logins, so they come in a private file."""
    if "settings" in request:
        with open(request["settings"], encoding="utf-8") as file:
            settings = json.load(file)
        os.environ.update({**settings["defaults"], **os.environ, **settings["variables"]})
    try:
        outcome = install(request["store"], request)
    except Refusal as refusal:
        outcome = {"refusal": refusal.args}
    except OSError as error:
        outcome = {
            "refusal": [f"the install failed: {error}.", "If the disk is full, see `ngcflow cache prune`."]
        }
    text = json.dumps({"ngcflow_packages": outcome})
    if "outcome" in request:
        write(request["outcome"], [text])
    else:
        print("\n" + text)


def main(request):
    os.umask(0o022)
    for name in UNWANTED:
        os.environ.pop("PIP_" + name, None)
    if "store" in request:
        before_the_queue(request)
        return
    try:
        at_the_start(request)
    except Refusal as refusal:
        sys.exit("pip: " + "\n".join(refusal.args))


main(json.loads(sys.argv[1]))
