apiVersion: v2
name: shop
version: 1.0.0
appVersion: "2.5"
kubeVersion: ">=1.19.0-0"
keywords: [web, cart]
dependencies:
  - {name: base, version: 1.0.0}
  - {name: store, version: 1.0.0, alias: orders, condition: orders.enabled}
  - {name: store, version: 1.0.0, alias: sessions, condition: "sessions.enabled,global.sessions", tags: [extras]}
  - name: queue
    version: 1.0.0
    tags: [extras]
    import-values:
      - {child: address, parent: imported}
