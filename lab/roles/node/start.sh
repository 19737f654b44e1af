# Makes this host a Kubernetes cluster of one node, which runs the agent's service.
export KUBECONFIG=/opt/role/lab.kubeconfig
unit() {
    name=$1
    shift
    # One thread for Go code, and no collection until memory runs short: both spare an emulator's time.
    systemd-run --quiet --no-block --unit "cluster-$name" --working-directory /opt/role --property Restart=on-failure \
        --setenv GOMAXPROCS=1 --setenv GOGC=off "$@"
}
await() {
    deadline=$(($(date +%s) + 600))
    until "$@" >/dev/null 2>&1; do
        [ "$(date +%s)" -lt $deadline ] || { journalctl --no-pager --lines 8; echo "Gave up on: $*"; exit 1; }
        sleep 1
    done
}

systemctl mask --now --quiet ssh.service
modprobe -a overlay bridge veth
sh -e secrets.sh

unit etcd --setenv GOMEMLIMIT=70MiB sh control-plane.sh etcd
# The API server finds the kubelet by the node's name. That must lead to loopback, the only place where it listens.
echo 127.0.0.1 localhost node >hosts
unit apiserver --setenv GOMEMLIMIT=550MiB --property BindReadOnlyPaths=/opt/role/hosts:/etc/hosts \
    sh control-plane.sh apiserver
python3 images.py
await curl --fail --cacert server.crt --oauth2-bearer "$(cat lab.token)" https://127.0.0.1:6443/readyz

unit controllers --setenv GOMEMLIMIT=100MiB sh control-plane.sh controllers
unit scheduler --setenv GOMEMLIMIT=70MiB sh control-plane.sh scheduler
# The host refuses to save a guest with mounts that it cannot read, so those of containers are kept apart.
unit pods --setenv GOMEMLIMIT=90MiB --property PrivateMounts=yes sh -e pods.sh
kubectl create --filename rules.yaml
await kubectl get node node
await kubectl apply --filename workloads.yaml
await kubectl wait --for condition=Ready --timeout 20s pods --selector app=agent

mkfifo /run/monitor.in /run/monitor.out
unit monitor python3 monitor.py
await sh -c "sh ask.sh settle | grep '\"waiting\": \"\"'"

if ss --no-header --listening --numeric --tcp --udp | grep -v -e ' 127\.0\.0\.1:' -e ':6443 '; then
    echo "Only the API server may listen beyond loopback."
    exit 1
fi
