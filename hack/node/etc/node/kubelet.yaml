apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [10.244.0.1]
clusterDomain: cluster.local
tlsCertFile: /run/node/server.crt
tlsPrivateKeyFile: /run/node/server.key
authentication:
  x509: {clientCAFile: /run/node/ca.crt}
serializeImagePulls: false
# The machine is not the kubelet's to tune.
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: 20000
failSwapOn: false
