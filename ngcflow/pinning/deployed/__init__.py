"""Following a value across the files that one tool reads together.

Each tool has a usual deployment, and each variation of it is judged as one more:

- Compose: the file with its override file, `.env`, `include` and `extends`. Variations are compose.NAME.yaml,
  `.env.NAME`, `NAME.env`, and a command's -f, --env-file and exported variables.
- Helm: a chart with its values and the subcharts that are folders. Variations are other values files, a
  command's -f and --set, and the values in Argo CD, Flux and Helmfile.
- Kustomize: each overlay. A base counts by itself only if a command deploys it.
- A Dockerfile: its ARG defaults, then the build arguments of a command, Compose, GitHub's build action, Cloud
  Build, Skaffold, Bake or a dev container.
- A script: what it sources, with a variation for each file that a branch or a variable may choose.
- Make: its includes, then each `make NAME=value`.
- Terraform: a folder with the .tfvars files that it reads by itself, then each other one, and each caller of
  a local module.
- Ansible: a role's defaults and vars, vars_files and the group `all`, then each other group and host.
- GitLab CI with its local includes, and Task or just with its dotenv.
"""
