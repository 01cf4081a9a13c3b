# Apptainer offers these to any registry, and NGC's key is for NGC alone.
for login_in in APPTAINER_DOCKER SINGULARITY_DOCKER DOCKER; do
  user_in=${login_in}_USERNAME key_in=${login_in}_PASSWORD
  if [[ -z ${!user_in-} || ${!user_in} == \$oauthtoken || ${!key_in-} == nvapi-* ]]; then
    unset "$user_in" "$key_in"
  fi
done
