version: 0.1
log: {level: warn}
storage:
  filesystem: {rootdirectory: /var/lib/registry}
http:
  addr: 10.244.0.1:443
  tls: {certificate: /run/node/server.crt, key: /run/node/server.key}
