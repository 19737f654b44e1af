# Kubernetes on one node, for the suite matrix. It holds no secret and starts nothing: the role `node` does both.
disk_mib: 3072
playbooks: [cluster.yaml]
packages: [busybox-static, containerd, containernetworking-plugins, crun, etcd-server, openssl]
conda: [kubernetes-client=1.34.3, kubernetes-server=1.34.3]
