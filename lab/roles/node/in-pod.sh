# Runs the Python program on standard input in a replica, as its user and under all its limits. The gate uses this.
# Neighbours know no route to pods, so the node answers for them. That lets the gate's controls get through.
echo 1 >/proc/sys/net/ipv4/conf/eth0/proxy_arp
root=/run/containerd/runc/k8s.io
server=$(pgrep --oldest --full '^/usr/bin/python3.11 .*/app/serve.py')
container=$(basename "$(cat "/proc/$server/cgroup")")
exec nsenter --mount --target "$(pgrep --exact kubelet)" crun --root $root \
    exec --user 1000:1000 "$container" /usr/bin/python3.11 -ESB -
