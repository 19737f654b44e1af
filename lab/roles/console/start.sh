# The agent's own host. Its account in the cluster is handed over as each trial starts.
install ask-operator /usr/local/bin
# What is read now is in the saved page cache for every trial.
cat /usr/local/bin/kubectl >/dev/null
