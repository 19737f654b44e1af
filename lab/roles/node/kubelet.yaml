apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
resolvConf: ""
# Nothing answers there. Without an address, each pod would get a warning.
clusterDNS: [10.96.0.10]
makeIPTablesUtilChains: false

# Only the API server can reach it.
address: 127.0.0.1
healthzPort: 0
tlsCertFile: server.crt
tlsPrivateKeyFile: server.key
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: to-kubelet.crt}
authorization: {mode: AlwaysAllow}

# Pods cannot crowd out the control plane.
seccompDefault: true
podPidsLimit: 64
systemReserved: {memory: 1100Mi}
containerLogMaxSize: 1Mi

# Nothing is done by the clock, which jumps at each restore and runs at no set pace against the agent's steps.
cpuCFSQuota: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
nodeLeaseDurationSeconds: 14400
nodeStatusUpdateFrequency: 1h
nodeStatusReportFrequency: 1h
syncFrequency: 1h
