# The command travels as one string, as mpirun would read some of its arguments as its own.
exec mpirun --allow-run-as-root --oversubscribe --bind-to none -np {{tasks}} bash -c \
  "export RANK=\$OMPI_COMM_WORLD_RANK LOCAL_RANK=\$OMPI_COMM_WORLD_LOCAL_RANK; exec $(printf '%q ' "$@")"
