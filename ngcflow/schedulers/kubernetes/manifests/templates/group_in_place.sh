# This pod keeps its GPUs when it restarts, so its tries share one wait until the pods have met.
waiting_since=/dev/shm/ngcflow-waiting-since
now=$(date +%s)
began=$(cat "$waiting_since" 2>/dev/null) || began=$now
echo "$began" >"$waiting_since"
patience=$((began + {{seconds}} - now))
((patience > {{least}})) || patience={{least}}
{{meeting}}
rm -f "$waiting_since"
