package certs

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// ErrNotMounted means that the folder holds no certificate.
var ErrNotMounted = errors.New("no certificate is mounted")

// Mounted serves a certificate that somebody else keeps in a folder, and follows its renewal.
type Mounted struct {
	*certwatcher.CertWatcher
	dir string
}

// Mount reads tls.crt and tls.key in dir. onChange is called after CABundle may have changed.
func Mount(dir string, onChange func()) (*Mounted, error) {
	certificate := filepath.Join(dir, corev1.TLSCertKey)
	if _, err := os.Stat(certificate); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotMounted
	}
	watcher, err := certwatcher.New(certificate, filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("reading the certificate in %s (see --webhook-cert-dir): %w", dir, err)
	}
	watcher.RegisterCallback(func(tls.Certificate) { onChange() })
	return &Mounted{CertWatcher: watcher, dir: dir}, nil
}

// CABundle returns ca.crt or, without one, a tls.crt that ends in its own root. Otherwise the roots are
// unknown, and it is for whoever mounted the certificate to publish them.
func (m *Mounted) CABundle() []byte {
	if roots, err := os.ReadFile(filepath.Join(m.dir, caField)); err == nil && len(roots) > 0 {
		return roots
	}
	chain, _ := os.ReadFile(filepath.Join(m.dir, corev1.TLSCertKey)) // The watcher reports one that cannot be read.
	parsed, err := cert.ParseCertsPEM(chain)
	if err != nil {
		return nil
	}
	if last := parsed[len(parsed)-1]; last.CheckSignature(last.SignatureAlgorithm, last.RawTBSCertificate, last.Signature) != nil {
		return nil
	}
	return chain
}
