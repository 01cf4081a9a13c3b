import os
import subprocess

import pytest

from tests.helpers import IMAGE, needs_bash
from tests.importer.helpers import check, fields, imported, notes

PYXIS = "srun --container-image=IMG"


def job(*directives, prefix="SBATCH", launch=f"{PYXIS} prog"):
    return "#!/bin/bash\n" + "".join(f"#{prefix} {line}\n" for line in directives) + launch


def test_a_pyxis_job():
    text = """\
        #!/bin/bash
        #SBATCH -J train -p batch --account=proj  # ours
        #SBATCH --nodes 2
        #SBATCH --ntasks-per-node=8
        #SBATCH --gres=gpu:h100:8
        #SBATCH -c 4 --mem=64000 --time=1-12 --exclusive
        module load cuda
        export NCCL_DEBUG=WARN PATH=/host:$PATH
        LOCAL=unseen
        srun -l --mpi=pmi2 --container-image "nvcr.io#nvidia/pytorch:25.06-py3" \\
            --container-mounts=/data:/d:ro+rprivate,$SLURM_SUBMIT_DIR:/w,/same --container-workdir /w \\
            python train.py --world $((SLURM_NNODES * 8))
    """
    assert fields(text) == {
        "name": "train",
        "image": IMAGE,
        "entrypoint": False,
        "nodes": 2,
        "tasks": 8,
        "mpi": True,
        "gpus": "h100:8",
        "cpus": 32,
        "memory": "64000M",
        "time": "36h",
        "workdir": "/w",
        "mounts": ["/data:/d:ro", ".:/w", "/same"],
        "env": {"NCCL_DEBUG": "WARN"},
        "command": ["python", "train.py", "--world", "16"],
        "slurm": {
            "partition": "batch",
            "account": "proj",
            "mpi": "pmi2",
            "options": ["--exclusive"],
            "srun_options": ["--label"],
        },
    }
    assert imported(text).text.endswith("# Not imported:\n#   module load cuda\n")


@pytest.mark.parametrize(
    ("directives", "expected", "note"),
    [
        (["-t 90"], {"time": "1h30m"}, ""),
        (["-t 1:30"], {"time": "1m30s"}, ""),
        (["-t 2-0:30"], {"time": "48h30m"}, ""),
        (["-t soon"], {"time": None}, "time: soon is left out"),
        (["-N2 -n8 --gpus-per-task=1"], {"nodes": 2, "tasks": 4, "gpus": 4}, "all of the node's"),
        (["-n 16 --tasks-per-node 8 -G 16"], {"nodes": 2, "tasks": 8, "gpus": 8}, ""),
        (["-n 4"], {"nodes": None, "tasks": 4}, "as it liked"),
        (["--gres=gpu"], {"gpus": 1, "slurm": None}, ""),
        (["--part=p --gres gpu:a100"], {"gpus": "a100:1", "slurm": {"partition": "p"}}, ""),
        (
            ["--gres=gpu:2,tmp:9"],
            {"gpus": 2, "slurm": {"gpu_request": "none", "options": ["--gres=gpu:2,tmp:9"]}},
            "",
        ),
        (["--mem=0"], {"gpus": None, "slurm": {"gpu_request": "none", "options": ["--mem=0"]}}, "no GPUs"),
        (["-a 2,4,6%2"], {"array": "2-6:2%2"}, ""),
        (["-a 1,2,9"], {"array": "1,2,9"}, ""),
        (["--ntasks-per-core=1"], {}, "--ntasks-per-core=1 is left out"),
        (["-N <nodes>"], {"nodes": "<nodes>"}, "<nodes> in nodes"),
        (["--export=ALL,A=b"], {"env": {"A": "b"}}, ""),
    ],
)
def test_an_sbatch_header(directives, expected, note):
    check(job(*directives), expected, note)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (
            f"{PYXIS} --container-entrypoint --container-remap-root p",
            {"entrypoint": None, "user": "root"},
            "",
        ),
        (f"{PYXIS} --container-mount-home p", {"home": "~"}, ""),
        (f"{PYXIS} --container-mounts=/a --container-mounts=/b p", {"mounts": ["/b"]}, "only the last"),
        (f"export A=1 B=2; {PYXIS} --export=B,C=3 p", {"env": {"B": "2", "C": "3"}}, ""),
        (f"export PATH=/x; {PYXIS} --container-env=PATH p", {"env": {"PATH": "/x"}}, ""),
        (f"export MASTER_ADDR=$(hostname); {PYXIS} p", {"env": None, "pass_env": None}, "left to ngcflow"),
        (f"export O=/s/$USER; {PYXIS} p", {"env": None, "command": 'export O="/s/${USER}"\np'}, ""),
        ("srun --container-image ./a.sqsh p", {"image": "./a.sqsh"}, ""),
        ("enroot import -o a.sqsh docker://IMG; srun --container-image=./a.sqsh p", {"image": IMAGE}, ""),
        (
            f"{PYXIS} --container-name=c true\nsrun --container-name=c p",
            {"image": IMAGE, "command": ["p"]},
            "",
        ),
        (f"sbatch -N 3 --wrap '{PYXIS} p'", {"nodes": 3, "command": ["p"]}, ""),
        (job("-N 4", launch=f"{PYXIS} -n1 p"), {"nodes": None}, ""),
        (job("-N 4", launch=f"{PYXIS} -n $SLURM_NNODES p"), {"nodes": 4, "tasks": None}, ""),
        (job("-a 1-3", launch=f"{PYXIS} p $SLURM_ARRAY_TASK_ID"), {"command": "p ${NGCFLOW_INDEX}"}, ""),
        (job("--container-image=IMG", launch="cd /x\np $A\n"), {"command": "set +e\ncd /x\np $A"}, ""),
        (job("-N 2", launch=f"date\n#SBATCH -N 9\n{PYXIS} p"), {"nodes": 2}, "first command"),
        (job("-G 8", launch=f"{PYXIS} --mpi=pmix p"), {"mpi": True, "tasks": 1}, ""),
        (f"export SLURM_MINE=1; {PYXIS} p", {"env": None}, "SLURM_MINE stays on the host"),
        (job("-D /w", launch=f"{PYXIS} --container-mounts=$PWD:/x p"), {"mounts": ["/w:/x"]}, ""),
        (
            job("-a 1-2", launch=f"L=(a 'b c'); {PYXIS} p ${{L[$SLURM_ARRAY_TASK_ID-1]}}"),
            {"command": """p $(set -- a 'b c'; shift $(($NGCFLOW_INDEX-1)); echo "$1")"""},
            "",
        ),
        (job("-G 2", launch="docker run --gpus all IMG"), {"gpus": 2}, None),
    ],
)
def test_srun(text, expected, note):
    check(text, expected, note)


@pytest.mark.parametrize("flag", ["--prolog", "--epilog", "--task-prolog", "--task-epilog"])
def test_host_code_is_only_a_comment(flag):
    result = imported(f"{PYXIS} {flag} /x/hook.sh p")
    assert "hook" not in str(result.fields)
    assert f"#   {flag}=/x/hook.sh\n" in result.text


def test_a_pbs_job_that_pulls_first():
    text = job(
        "-q qdgx -N resnet",
        "-l select=1:ncpus=96:ngpus=16:mem=64gb:scratch_local=9gb,walltime=02:00:00",
        "-j oe -P proj",
        prefix="PBS",
        launch="cd $PBS_O_WORKDIR\nsingularity pull docker://IMG\n"
        "singularity exec --nv pytorch_25.06-py3.sif python $PWD/train.py",
    )
    assert fields(text) == {
        "name": "resnet",
        "image": IMAGE,
        "entrypoint": False,
        "gpus": 16,
        "cpus": 96,
        "memory": "64G",
        "time": "2h",
        "code": ".",
        "command": ["python", "/code/train.py"],
        "pbs": {"queue": "qdgx", "select": "scratch_local=9gb", "options": ["-P proj"]},
    }


@pytest.mark.parametrize(
    ("directives", "before", "expected", "note"),
    [
        (["-l walltime=90"], "", {"time": "1m30s"}, "started the original in your home"),
        (["-l nodes=1:ppn=8:gpus=2", "-t 1-4"], "", {"cpus": 8, "gpus": 2, "array": "1-4"}, ""),
        (["-l select=2:mpiprocs=4"], "mpirun", {"nodes": 2, "tasks": 4, "mpi": True}, "mpirun"),
        (["-l select=2:ncpus=8"], "mpiexec -np 8 -x A=1", {"tasks": 4, "env": {"A": "1"}}, "mpirun"),
        (["-l select=2:mpiprocs=4"], "", {"nodes": None, "tasks": None}, "first alone"),
        (["-l prologue=/x.sh"], "", {"pbs": None}, "code on the host"),
        (["-v A=1,B"], "", {"env": {"A": "1"}, "pass_env": ["B"]}, ""),
    ],
)
def test_a_pbs_header(directives, before, expected, note):
    check(job(*directives, prefix="PBS", launch=f"{before} apptainer exec a.sif p"), expected, note)


def test_another_schedulers_header_is_pointed_out():
    assert "the LSF directives are not read" in notes(
        job("-n 4", prefix="BSUB", launch="apptainer run a.sif")
    )


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (
            "apptainer exec a.sif p",
            {"image": "./a.sif", "entrypoint": False, "code": ".", "gpus": 0},
            "your home",
        ),
        ("apptainer -s run --nv docker://IMG", {"image": IMAGE, "entrypoint": None, "gpus": "all"}, ""),
        ("singularity shell a.sif", {"command": ["bash"]}, "ngcflow shell"),
        ("singularity shell a.sif <<E\np\nE", {"command": "p"}, ""),
        ("F=/i/a.sif; apptainer build $F docker://IMG; apptainer run $F", {"image": IMAGE}, ""),
        ("apptainer run library://a/b:1", {"image": "./b_1.sif"}, "apptainer pull b_1.sif library://a/b:1"),
        ("apptainer run box/", {"image": "./box.sif"}, "apptainer build box.sif box"),
        ("cd /w; apptainer exec a.sif p", {"image": "/w/a.sif", "code": "/w", "mounts": None}, ""),
        ("cd /w; apptainer exec a.sif p /w/x", {"code": "/w", "mounts": ["/w"]}, ""),
        ("cd /w/x; apptainer exec -B /w a.sif p", {"code": None, "workdir": "/w/x"}, ""),
        ("cd /w; apptainer exec -B /a:/code a.sif p", {"code": None, "mounts": ["/a:/code", "/w"]}, ""),
        ("apptainer exec -B $PWD --pwd $PWD a.sif p", {"code": ".", "mounts": None, "workdir": None}, ""),
        ("cd /w/a; apptainer exec a.sif p -i../x", {"workdir": "/w/a", "mounts": ["/w"]}, "/w is mounted"),
        ("cd /w/a/b; apptainer exec -B /w a.sif p ../../x", {"workdir": "/w/a/b", "mounts": ["/w"]}, ""),
        ("cd ~/a; apptainer exec a.sif p ../x", {"home": "~", "workdir": "/userhome/a"}, "is mounted"),
        ("cd /w; apptainer exec a.sif p ../x", {"code": "/w", "mounts": None}, "Mount what it leads to"),
        ("apptainer exec a.sif p a/../x 1..2", {"code": ".", "mounts": None}, ""),
        ("export A=1; sudo apptainer exec a.sif p", {"env": None}, "kept the exported A"),
        ("export A=1; sudo -E apptainer exec a.sif p", {"env": {"A": "1"}}, ""),
        ("export A=1; export -n A; apptainer exec a.sif p", {"env": None}, ""),
        ("apptainer exec a.sif p /scratch/me/x", {"mounts": None}, "No mount holds /scratch/me"),
        ("apptainer exec -B /s/me/a a.sif p /s/me/a/x /s/me/b/c/x", {}, "No mount holds /s/me/b:"),
        (
            "L=(a b); apptainer exec a.sif p ${L[$i]}",
            {"command": 'p $(set -- a b; shift $(($i)); echo "$1")', "pass_env": ["i"]},
            "",
        ),
        ("apptainer exec a.sif p ~/x", {"home": "~", "command": ["p", "/userhome/x"]}, ""),
        ("apptainer exec -B /h:/$HOME a.sif p", {"home": "/h", "mounts": None}, ""),
        ("apptainer exec -B /s:/h -H /h a.sif p", {"home": "/s", "mounts": ["/s:/h"]}, ""),
        ("apptainer exec -C -H /h a.sif p", {"home": "/h", "code": None, "workdir": "/userhome"}, None),
        ("apptainer exec -B /a,/b:/c:ro -W /s a.sif p", {"mounts": ["/a", "/b:/c:ro"], "workdir": None}, ""),
        ("apptainer exec --mount type=bind,src=/a,dst=/b,ro a.sif p", {"mounts": ["/a:/b:ro"]}, ""),
        ("export SINGULARITY_BIND=/a; apptainer exec a.sif p", {"mounts": ["/a"], "env": None}, ""),
        ("export A=1; B=2; C=3 apptainer exec a.sif p", {"env": {"A": "1", "C": "3"}}, ""),
        ("export A=1 APPTAINERENV_B=2; apptainer exec -e a.sif p", {"env": {"B": "2"}}, ""),
        ("apptainer exec --env A=1,B=2 --env C=3,4 a.sif p", {"env": {"A": "1", "B": "2", "C": "3,4"}}, ""),
        (
            "apptainer exec -f -o o.img a.sif p",
            {"user": "root", "apptainer": {"options": ["--overlay=o.img"]}},
            "only",
        ),
        ("apptainer exec --fusemount 'host:x /y' a.sif p", {"apptainer": None}, "code on the host"),
        ("apptainer run a.sif '$A'", {"command": ["$A"]}, "once more"),
        (job("-n 4", launch="apptainer exec a.sif p"), {"tasks": None, "cpus": 4}, ""),
        (job("-n 4", "-N 1", launch="srun apptainer exec a.sif p"), {"tasks": 4, "cpus": None}, ""),
    ],
)
def test_apptainer(text, expected, note):
    check(text, expected, note)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (job("--container-mounts=/a:/b --container-workdir=/b"), {"mounts": ["/a:/b"], "workdir": "/b"}, ""),
        (job("--container-mounts=/a", launch=f"{PYXIS} --container-mounts=/c p"), {"mounts": ["/c"]}, ""),
        (job("--container-mount-home", launch=f"{PYXIS} --no-container-mount-home p"), {"home": None}, ""),
        (f"export PYXIS_CONTAINER_MOUNTS=/a:/b; {PYXIS} p", {"mounts": ["/a:/b"], "env": None}, ""),
        (f"PYXIS_CONTAINER_REMAP_ROOT=0 {PYXIS} p", {"user": None}, ""),
        (f"salloc -N 2 --gres=gpu:4\n{PYXIS} p", {"nodes": 2, "gpus": 4}, ""),
        (f"salloc -N 2\nexit\n{PYXIS} p", {"nodes": None}, ""),
        (f"{PYXIS} --export=ALL,PATH=/x p", {"env": None}, "--export=PATH=/x is left out"),
        ("APPTAINER_FAKEROOT=1 APPTAINER_NV=no apptainer exec a.sif p", {"user": "root", "gpus": 0}, ""),
        ("SINGULARITY_OVERLAYIMAGE=o singularity run a.sif", {"apptainer": {"options": ["--overlay=o"]}}, ""),
        ("APPTAINER_CACHEDIR=/c APPTAINER_CONTAINER=x apptainer run a.sif", {"apptainer": None}, ""),
        ("APPTAINERENV_A=1 SINGULARITYENV_A=2 apptainer exec a.sif p", {"env": {"A": "1"}}, ""),
        ("mpirun -np 2 -genv A 1 apptainer exec a.sif p", {"env": {"A": "1"}}, ""),
        ("setenv A 1\nset B = 2\napptainer exec a.sif p $B", {"env": {"A": "1"}, "command": ["p", "2"]}, ""),
    ],
)
def test_settings_from_outside_the_line(text, expected, note):
    check(text, expected, note)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (f"{PYXIS} a : --container-image=IMG b", {"command": ["a"]}, "run one command"),
        ("mpirun -np 1 apptainer exec a.sif a : -np 2 b", {"command": ["a"]}, ": -np 2 b is left out"),
        ("apptainer exec a.sif a : b", {"command": ["a", ":", "b"]}, ""),
        (f"{PYXIS} --container-name=c true\nsrun --container-name=c p", {}, "starts a fresh one"),
        (job("--container-image=IMG", launch="srun p"), {}, "seldom has srun"),
        (job("--container-image=IMG", launch="p ${1}"), {}, "this one reads $1"),
        ("srun --container-image=a.squashfs p", {"image": "./a.squashfs"}, ""),
        ("srun --container-image=/i/a.sqfs p", {"image": "/i/a.sqfs"}, ""),
        ("srun --container-image=./a.bin p", {"image": "./a.bin.sqsh"}, "ln -sr ./a.bin"),
        ("apptainer exec $A a.sqfs p", {"image": "./a.sqfs.sif"}, "ln -sr a.sqfs"),
        (f"{PYXIS} --container-mounts='/a, /b' p", {"mounts": ["/a", "/b"]}, ""),
        (job("-N 2", launch=f"{PYXIS} -n $((SLURM_NNODES)) p"), {"nodes": 2, "tasks": None}, ""),
        (job("-a [0-9]%2"), {"array": "0-9%2"}, ""),
        (
            job("-N 1", launch="cd /s/$SLURM_JOB_ID; apptainer exec a.sif p $SLURM_JOB_ID"),
            {"code": "/s/${SLURM_JOB_ID}", "command": "p ${SLURM_JOB_ID}"},
            "must exist when the job starts",
        ),
        ("apptainer exec a.sif p $SLURM_JOB_ID", {"command": "p ${NGCFLOW_JOB_ID}"}, ""),
        ("apptainer exec a.sif p $(cat $F | awk '{print $NF}')", {"pass_env": ["F"]}, "environment: F."),
        ("apptainer exec -C -B /h:$HOME a.sif p", {"home": "/h", "workdir": "/userhome"}, None),
        ("APPTAINERENV_PASSWORD=x apptainer exec a.sif p", {"secrets": ["PASSWORD"]}, "value is dropped"),
        ("apptainer exec a.sif p /s/$SLURM_JOB_ID/x", {"command": "p /s/${SLURM_JOB_ID}/x"}, ""),
        (
            job("-p { queue }"),
            {"slurm": {"partition": "{ queue }", "gpu_request": "none"}},
            "you must fill in",
        ),
        (
            "apptainer instance start --nv -B /a a.sif one\napptainer exec --env A=1 instance://one p",
            {"image": "./a.sif", "gpus": "all", "mounts": ["/a"], "env": {"A": "1"}, "command": ["p"]},
            "joined an instance",
        ),
        ("apptainer exec a.sif --nv p", {"gpus": 0}, "follows the image"),
        ("apptainer exec a.sif p /tmp/in", {"mounts": ["/tmp"]}, ""),
        ("apptainer exec -C a.sif p /tmp/in", {"mounts": None}, None),
        (
            "apptainer exec -C --env 'LD_LIBRARY_PATH=/a:$LD_LIBRARY_PATH' --env 'PATH=${PATH}' a.sif p",
            {"command": 'export LD_LIBRARY_PATH="/a:${LD_LIBRARY_PATH}"\np', "env": None, "pass_env": None},
            None,
        ),
        ("cd /w; apptainer exec -B /x:/w a.sif p", {"code": None, "workdir": "/w", "mounts": ["/x:/w"]}, ""),
        ("apptainer exec -B /x:$PWD a.sif p", {"code": None}, "written out"),
    ],
)
def test_what_a_workload_does_differently_is_said(text, expected, note):
    check(text, expected, note)


@needs_bash
@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("${L[$SLURM_ARRAY_TASK_ID]}", "c"),
        ("$((SLURM_ARRAY_TASK_ID * 10 + 1))", "21"),
        ("`printf %03d $SLURM_ARRAY_TASK_ID`", "002"),
    ],
)
def test_a_value_that_follows_from_the_arrays_index_is_worked_out_by_the_job(value, printed):
    workload = fields(job("-a 0-2", launch=f"L=(a b c)\nV={value}\napptainer exec a.sif echo $V"))
    assert "pass_env" not in workload
    script = f"NGCFLOW_INDEX=2; {workload['command']}"
    assert subprocess.check_output(["bash", "-c", script], text=True) == f"{printed}\n"


def test_a_job_script_that_is_kept_in_a_variable_is_read_whole():
    text = "S=$(cat <<E\n#SBATCH -c 3\nexport APPTAINER_BIND=/a\napptainer exec a.sif p\nE\n)\n"
    result = imported(text, line=4)
    assert (result.line, result.fields["cpus"], result.fields["mounts"]) == (4, 3, ["/a"])


@pytest.mark.parametrize(
    ("before", "path", "above"),
    [("", "../x", ".."), ("cd a;", "../x", "."), ("cd ..;", "$PWD/../x", "../..")],
)
def test_the_folder_that_two_dots_lead_to_is_mounted(before, path, above):
    workload = fields(f"{before} apptainer exec a.sif p {path}")
    assert workload["mounts"] == [os.path.abspath(above)]
    assert workload["workdir"] == os.path.abspath(before[3:-1])
