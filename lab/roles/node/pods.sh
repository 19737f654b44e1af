# Runs the container runtime and the kubelet, which must see the same mounts.
mount --make-rshared /
containerd --config containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done
ctr --namespace k8s.io images import images.tar
exec kubelet --config kubelet.yaml --kubeconfig kubelet.kubeconfig --housekeeping-interval 1h \
    --node-ip "$(hostname -I | cut -d ' ' -f 1)"
