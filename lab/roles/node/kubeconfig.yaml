apiVersion: v1
kind: Config
current-context: lab
contexts:
- name: lab
  context: {cluster: lab, user: @USER@, namespace: service}
clusters:
- name: lab
  cluster:
    server: https://@SERVER@:6443
    certificate-authority-data: @AUTHORITY@
users:
- name: @USER@
  user:
    token: @TOKEN@
