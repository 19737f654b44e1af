# control-plane.sh PART: runs one part. Whatever a single node does not need, and would wake for, is off.
case $1 in
etcd)
    exec etcd --data-dir etcd --heartbeat-interval 500 --election-timeout 2500 \
        --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
        --listen-peer-urls http://127.0.0.1:2380
    ;;
apiserver)
    exec kube-apiserver --etcd-servers http://127.0.0.1:2379 --etcd-compaction-interval 0 \
        --etcd-count-metric-poll-period 0 --etcd-db-metric-poll-interval 0 --watch-cache=false \
        --advertise-address 10.96.0.1 --service-cluster-ip-range 10.96.0.0/24 --endpoint-reconciler-type none \
        --tls-cert-file server.crt --tls-private-key-file server.key \
        --anonymous-auth=false --token-auth-file tokens.csv --authorization-mode RBAC \
        --service-account-issuer https://node --service-account-key-file accounts.crt \
        --service-account-signing-key-file accounts.key \
        --kubelet-preferred-address-types Hostname --kubelet-certificate-authority server.crt \
        --kubelet-client-certificate to-kubelet.crt --kubelet-client-key to-kubelet.key \
        --disable-admission-plugins TaintNodesByCondition,DefaultTolerationSeconds \
        --enable-priority-and-fairness=false --profiling=false \
        --audit-policy-file audit.yaml --audit-log-path /var/lib/records/audit.jsonl --audit-log-mode blocking
    ;;
controllers)
    exec kube-controller-manager --kubeconfig controllers.kubeconfig --leader-elect=false --secure-port 0 \
        --controllers deployment,replicaset,statefulset,daemonset,job,replicationcontroller,resourcequota,garbagecollector
    ;;
scheduler)
    exec kube-scheduler --kubeconfig scheduler.kubeconfig --leader-elect=false --secure-port 0
    ;;
esac
