# Each of these succeeds if it has seen work since it last looked. In doubt, that is the answer.
# Work is any output, any write to a disk, 256 KiB/s read or sent, 16 KiB/s written, 1,000 page faults a second,
# 5% of a CPU, a GPU that is in use and does not wait, or a process that is halted in a debugger.
has_changed() {
  [[ ${earlier[$1]} != "$2" ]] || return
  earlier[$1]=$2
}
# Sets $growth to how much the counter named $1 has grown, now that it is $2.
count() {
  growth=$(($2 - ${earlier[$1]:-0}))
  earlier[$1]=$2
}
has_printed() {
  local copier text counters=''
  for copier in "${copiers[@]}"; do
    # Output that the copier has not taken means that the log's reader holds the program up.
    if read -r -t 0 <"/proc/$copier/fd/0"; then return 0; fi
    read -r -d '' text <"/proc/$copier/io"
    counters+=$text
  done
  has_changed printed "$counters"
}
# It also sets $busy to the processes that use a CPU, and $halted to a rank that is stopped.
processes_work() {
  local pid key number read=0 written=0 saved=0 touched=0 is_debugged='' known=() threads=()
  list_processes
  for pid in "${pids[@]}"; do
    read_process "$pid"
    known[pid]=yes
    # Weights & Biases goes on writing its own figures while the training hangs. Only an upload counts.
    if [[ $name == @(wandb-*|wandb_internal*|gpu_stats) ]]; then
      read -r key number <"/proc/$pid/io" && count "$key$pid" "$number" && ((read += growth / 4))
      continue
    fi
    count "cpu$pid" "$cpu"
    if ((growth >= 5 * tick)) || [[ $state${earlier[state$pid]} == RR ]]; then busy+=("$pid"); fi
    earlier[state$pid]=$state
    if [[ $state == T ]] && ((growth == 0)); then
      read_rank "$pid"
      [[ ! $local_rank ]] || halted=$pid
    fi
    count "faults$pid" "$faults"
    ((touched += growth))
    [[ $state != t ]] || is_debugged=yes
    threads+=("/proc/$pid"/task/*/status)
    while read -r key number; do
      count "$key$pid" "$number"
      case $key in
      rchar: | read_bytes:) ((read += growth)) ;;
      wchar:) ((written += growth)) ;;
      write_bytes:) ((saved += growth)) ;;
      esac
    done <"/proc/$pid/io"
  done
  for key in "${!earlier[@]}"; do
    pid=${key//[^0-9]/}
    [[ ! $pid || ${known[pid]} ]] || unset "earlier[$key]"
  done
  ((written <= 0)) || has_written=yes
  ((saved > 0 || written > 16384 * tick || read > 262144 * tick || touched > 1000 * tick)) && return
  [[ $is_debugged ]] || gets_answers "${threads[@]}"
}
# A thread that waits for a slow file system is woken now and then, and one that hangs in it is not.
gets_answers() {
  local blocked
  mapfile -t blocked < <(grep -l '^State:.D' "$@" /dev/null)
  ((${#blocked[@]})) && has_changed switches "$(grep ctxt "${blocked[@]}")"
}
network_works() {
  local line fields total=0
  [[ $has_own_network ]] || return
  while read -r line; do
    # shellcheck disable=SC2206 # they are numbers
    fields=(${line#*:})
    [[ $line != *:* ]] || ((total += fields[0] + fields[8]))
  done </proc/net/dev
  count network "$total"
  ((growth > 262144 * tick))
}
# A GPU that waits for others is fully in use, yet leaves its memory alone, and draws little power, steadily.
# It also sets $waiting_gpus, by their places among $gpus.
gpus_work() {
  local place use memory_use power limit found=''
  ask_gpus
  for place in "${!gpus[@]}"; do
    IFS=, read -r _ use memory_use power limit _ < <(echo "${gpus[place]}")
    power=${power%.*} limit=${limit%.*}
    [[ $use == [1-9]* ]] || continue
    if [[ ! $gpus_may_wait || $power$limit == *[^0-9]* || $memory_use != 0 ]] || ((use < 95)); then
      found=yes
    elif ((2 * power >= limit || 20 * (power - ${powers[place]:-0}) > limit)); then
      found=yes
    else
      waiting_gpus[place]=yes
    fi
    powers[place]=${power//[^0-9]/}
  done
  [[ $found ]]
}
# A process polls while its GPU waits, so each GPU that waits accounts for one that is busy.
cpus_work() {
  local pid place spare=${#waiting_gpus[@]} used=()
  ((${#busy[@]} > spare)) && return
  for pid in "${busy[@]}"; do
    read_rank "$pid"
    if [[ $local_rank ]]; then
      place=$((10#$local_rank % ${#gpus[@]}))
      [[ ${waiting_gpus[place]} && ! ${used[place]} ]] || return 0
      used[place]=yes
    elif ((spare < ${#gpus[@]})); then
      return 0
    fi
  done
  return 1
}
# Sizes and times are only compared with themselves, so no clock matters.
output_grows() {
  local files
  [[ $output ]] || return
  [[ ! $copies_share_output || $has_written ]] || return
  files=$(
    cd "$output" || exit
    find . \( -name wandb -o -name '.stall-*' -o -name '.job-*' -o -path './job*.log' -o -path './stall-*' \) -prune \
      -o -type f -exec stat -c '%s %Y %n' {} + | md5sum
  ) 3>&-
  has_written=''
  has_changed output "$files"
}
# Counts the seconds without work in $quiet; and in $calm, those with none but a busy CPU.
# They are counted in ticks, so the time for which the job is suspended is left out.
look_for_work() {
  local step=$((limit / tick / 4 + 1))
  busy=() waiting_gpus=() halted=''
  # A process's number may have been used again.
  [[ $1 != closely ]] && ((++looks % 8)) || outside=()
  ((quiet += tick, calm += tick, halt += tick))
  if has_printed || processes_work || network_works || gpus_work; then
    quiet=0 calm=0
  elif [[ $1 == closely ]] || ((calm / tick % step == 1 % step)); then
    # What a look finds may be as old as the look before it, so the first after other work is only a start.
    if output_grows && ((calm > tick)); then quiet=0 calm=0; fi
  fi
  if cpus_work; then quiet=0; fi
  [[ $halted ]] || halt=0
}
