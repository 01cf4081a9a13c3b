"""The commands and their options, from click; the exit codes; and the environment variables."""

import inspect
import textwrap

import click

from ngcflow.cli.root import SECTIONS, cli
from tests.reference import GENERATED

NAME = "commands.md"
INTRODUCTION = f"""\
# Commands

{GENERATED}

`ngcflow COMMAND --help` describes each of a command's options, and gives examples. Results go to stdout, and
progress, notes and errors to stderr. With `--json`, stdout is [one JSON object](json.md).

A `JOB` is an id or its last part, a name, the scheduler's id, or `last`. `JOB_3` is one copy of an array.
"""
# Options that several commands share: for each set, a command that has it, and its flags.
SHARED = {
    "WORKLOAD-OPTIONS": ("run", "--site --target --image --gpus --nodes --time --set --allow-floating"),
    "LAUNCH-OPTIONS": ("run", "--live --force --offline"),
    "CATALOG-OPTIONS": ("tags", "--offline --refresh"),
    "HARDWARE-OPTIONS": ("resolve", "--driver --gpu --arch"),
    "SCAN-OPTIONS": ("check", "--include --exclude --registry --config"),
    "LOG-OPTIONS": ("bench parse", "--pattern --unit --scope --batch --warmup"),
}
EXIT_CODES = """\
## Exit codes

| code | meaning |
|--:|---|
| 0 | Success. |
| 1 | The answer is no: a finding, a failed check, a regression, a refused tag, an image that does not fit, \
a change still to be made, or no such job or image. |
| 2 | Bad input, or a file that cannot be written. |
| 3 | A registry, scheduler or host refused, or did not answer. |
| 4 | Inconclusive: the evidence is too thin or too noisy, or the outcome is unknown. A job may still be \
running. |
| 121 | The job stalled. |
| 124 | The job reached its time limit, or the service was not healthy in time. |
| 125 | `run`, `shell` or `deploy` failed before the program started. This replaces 1, 2 and 3. |
| 130 | Ctrl-C. |
| 143 | The job was cancelled, and its program gave no failure code of its own. |

Once the program has started, `run` and `shell` exit with its code.
"""
VARIABLES = """\
## Environment variables

| variable | effect |
|---|---|
| `NGCFLOW_SITE` | The site, when there is no `--site`. |
| `NGCFLOW_OFFLINE` | `1` stops all requests to registries. |
| `NGCFLOW_SECRETS` | The folder of secrets; default `~/.config/ngcflow/secrets`. |
| `NGCFLOW_RECONNECT` | The seconds for which a lost ssh connection is retried; default 600. |
| `NGCFLOW_REGISTRY_URL` | An address that ngcflow asks in place of `https://nvcr.io`. Runtimes do not use \
it. |
| `NGC_CLI_API_KEY`, `NGC_API_KEY` | Your NGC key. |
| `HTTPS_PROXY`, `NO_PROXY` | The proxy. Loopback is never proxied. |
| `SSL_CERT_FILE`, `REQUESTS_CA_BUNDLE` | Your certificate authority; by default \
`/etc/docker/certs.d/HOST/ca.crt`, or else the system's. |
| `XDG_CONFIG_HOME`, `XDG_CONFIG_DIRS` | Where sites are found. |
| `XDG_STATE_HOME`, `XDG_CACHE_HOME` | Where job records and caches are kept. |
| `NO_COLOR` | Turns colour off. |

[Targets](../targets.md) lists the variables that are set inside a job.
"""


def commands_under(path, command):
    """Each command that does something itself, by its whole name."""
    if not isinstance(command, click.Group):
        return {path: command}
    found = {}
    for name in command.list_commands(None):
        found |= commands_under(f"{path} {name}".strip(), command.get_command(None, name))
    return found


def options_of(command):
    """By their long flag."""
    options = [param for param in command.params if isinstance(param, click.Option) and not param.hidden]
    return {option.opts[-1]: option for option in options}


def shared_options(title):
    name, flags = SHARED[title]
    options = options_of(commands_under("", cli)[name])
    return {flag: options[flag] for flag in flags.split()}


def spelled(option):
    flags = "|".join(option.opts)
    if option.is_flag:
        return flags
    if isinstance(option.type, click.Choice):
        return f"{flags} {{{'|'.join(option.type.choices)}}}"
    return f"{flags} {option.make_metavar(click.Context(cli))}"


def synopsis(name, command):
    own = options_of(command)
    sets = []
    for title in SHARED:
        shared = shared_options(title)
        if all(flag in own and own[flag].help == option.help for flag, option in shared.items()):
            sets.append(f"[{title}]")
            own = {flag: option for flag, option in own.items() if flag not in shared}
    arguments = command.collect_usage_pieces(click.Context(command))[1:]
    after_dashes = [piece for piece in arguments if piece.startswith("[--")]
    before_dashes = [piece for piece in arguments if piece not in after_dashes]
    flags = [f"[{spelled(option)}]" for option in own.values()]
    # A line is never broken inside a piece.
    pieces = [piece.replace(" ", "\0") for piece in (*before_dashes, *sets, *flags, *after_dashes)]
    line = " ".join(["ngcflow", name, *pieces])
    wrapped = textwrap.fill(
        line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False
    )
    return wrapped.replace("\0", " ")


def purpose(command):
    first_paragraph = inspect.cleandoc(command.help).partition("\n\n")[0]
    return " ".join(first_paragraph.split())


def text():
    parts = [INTRODUCTION]
    for title, section in SECTIONS.items():
        parts.append(f"## {title}\n")
        for top in section:
            for name, command in commands_under(top, cli.get_command(None, top)).items():
                parts.append(f"### {name}\n\n{purpose(command)}\n\n{synopsis(name, command)}\n")
    parts.append("## Shared options\n")
    for title in SHARED:
        lines = [f"{title}:\n"]
        for option in shared_options(title).values():
            lines.append(f"- `{spelled(option)}`: {option.help}")
        parts.append("\n".join(lines) + "\n")
    return "\n".join([*parts, EXIT_CODES, VARIABLES])
