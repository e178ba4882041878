// Package certs provides the webhooks' serving certificate: a mounted one, or our own from a Secret.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	// caField holds the signing CA, then any earlier ones that have not expired.
	caField    = "ca.crt"
	caKeyField = "ca.key"

	caLifetime   = 10 * 365 * 24 * time.Hour
	leafLifetime = 365 * 24 * time.Hour
	// backdate allows for an API server whose clock is behind.
	backdate = time.Hour
	// handover is the time that a new CA gets to reach caBundle before it signs what we serve.
	handover = 24 * time.Hour
)

// renew returns a Secret's data with whatever is missing, unusable or two thirds through its life replaced.
func renew(stored map[string][]byte, names []string, now time.Time) (map[string][]byte, error) {
	data := map[string][]byte{}
	maps.Copy(data, stored)
	ca, err := tls.X509KeyPair(data[caField], data[caKeyField])
	if err != nil || dueForRenewal(ca.Leaf, now) {
		if ca, err = newCA(data, now); err != nil {
			return nil, err
		}
	}

	if leaf, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]); err == nil {
		handingOver := now.Before(ca.Leaf.NotBefore.Add(handover))
		if serves(leaf.Leaf, data[caField], names, now) && (!dueForRenewal(leaf.Leaf, now) || handingOver) {
			return data, nil
		}
		// Another replica may be reached by another name.
		names = slices.Concat(names, leaf.Leaf.DNSNames)
		for _, ip := range leaf.Leaf.IPAddresses {
			names = append(names, ip.String())
		}
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "template-operator"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], err = issue(template, &ca, now, leafLifetime)
	return data, err
}

func newCA(data map[string][]byte, now time.Time) (tls.Certificate, error) {
	bundle, key, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "template-operator CA " + now.UTC().Format(time.RFC3339)},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil, now, caLifetime)
	if err != nil {
		return tls.Certificate{}, err
	}
	earlier, _ := cert.ParseCertsPEM(data[caField]) // What cannot be read is replaced.
	kept, err := cert.EncodeCertificates(slices.DeleteFunc(earlier, func(c *x509.Certificate) bool { return now.After(c.NotAfter) })...)
	if err != nil {
		return tls.Certificate{}, err
	}
	data[caField], data[caKeyField] = slices.Concat(bundle, kept), key
	return tls.X509KeyPair(data[caField], key)
}

// issue returns a certificate and its key as PEM. Without a signer, the certificate signs itself.
func issue(template *x509.Certificate, signer *tls.Certificate, now time.Time, life time.Duration) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter = now.Add(-backdate), now.Add(life)
	parent, parentKey := template, crypto.PrivateKey(key)
	if signer != nil {
		parent, parentKey = signer.Leaf, signer.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err == nil {
		certPEM, err = cert.EncodeCertificates(&x509.Certificate{Raw: der})
	}
	if err == nil {
		keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	}
	return certPEM, keyPEM, err
}

func dueForRenewal(c *x509.Certificate, now time.Time) bool {
	return now.After(c.NotAfter.Add(-c.NotAfter.Sub(c.NotBefore) / 3))
}

func serves(leaf *x509.Certificate, bundle []byte, names []string, now time.Time) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return !slices.ContainsFunc(names, func(name string) bool {
		_, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, CurrentTime: now})
		return err != nil
	})
}
