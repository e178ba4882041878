---
apiVersion: v1
kind: Secret
metadata:
  name: app
stringData:
  admin: HiuY4WKPIzxx
  age: 499494h16m23s 1h
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBQzCB9qADAgECAhEAxDKYIYaqSfpXHLjhUTr6bzAFBgMrZXAwEjEQMA4GA1UE
    AxMHZXhhbXBsZTAeFw0yNjEyMjUwNjE2MjJaFw0yNjEyMjYwNjE2MjJaMBIxEDAO
    BgNVBAMTB2V4YW1wbGUwKjAFBgMrZXADIQDzjdfNGkanUVFiyIYLsNxaqvuo6ayd
    QEw4bzydqokZXaNhMF8wDgYDVR0PAQH/BAQDAgKkMB0GA1UdJQQWMBQGCCsGAQUF
    BwMBBggrBgEFBQcDAjAPBgNVHRMBAf8EBTADAQH/MB0GA1UdDgQWBBQS0FJSe2kT
    exxJ8C4vXxGyPMMbWjAFBgMrZXADQQDdPuss4Veg6oLyuGLAqHpsN6L+MdAKBZCj
    ZW6NvvEKQg1LpJVmbVFbAZbvaMzEulQcTpgfXeTQtb4xcma8o9oN
    -----END CERTIFICATE-----
  created: "2026-12-25T06:16:22Z"
  port: "58216"
---
apiVersion: example.com/v1
kind: Account
metadata:
  name: a
spec:
  env:
  - name: PASSWORD
    value: WfJZFGghAGjU
  - name: TOKEN
    value: ac94fc94-c58d-4b20-a25a-dde577d0880e
---
apiVersion: example.com/v1
kind: Account
metadata:
  name: b
spec:
  env:
  - name: PASSWORD
    value: vpoqixdXJRwN
  - name: TOKEN
    value: 2ec18a8b-f800-4378-8a41-e04b502a6de9
