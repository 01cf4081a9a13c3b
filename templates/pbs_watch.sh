while sleep 1 && kill -0 $$; do
  [[ ! $(cat "$stop_file") ]] || { kill -TERM $$; break; }
done >/dev/null 2>&1 &
