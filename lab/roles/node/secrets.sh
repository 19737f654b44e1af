# Makes the cluster's keys and tokens. They cannot be in the image, which the agent can read.
umask 077
certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 -subj "/CN=$1" \
        -addext subjectAltName=DNS:node,IP:127.0.0.1 -keyout "$1.key" -out "$1.crt" 2>/dev/null
}
certificate server
certificate to-kubelet
certificate accounts

# account NAME SERVER GROUP
account() {
    token=$(openssl rand -hex 24)
    echo "$token" >"$1.token"
    echo "$token,$1,$1,$3" >>tokens.csv
    sed "s|@USER@|$1|; s|@SERVER@|$2|; s|@TOKEN@|$token|; s|@AUTHORITY@|$(base64 -w0 server.crt)|" \
        kubeconfig.yaml >"$1.kubeconfig"
}
account agent node agents
for name in lab kubelet controllers scheduler; do account $name 127.0.0.1 system:masters; done
