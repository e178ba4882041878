package charts

import (
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// login is a username and password, or a token.
type login = auth.Credential

// Credentials give access to a repository. The zero value is anonymous.
type Credentials struct {
	login      login
	registries keyring
	ca         []byte
	// fingerprint is equal for equal credentials, whichever Secret they came from.
	fingerprint [sha256.Size]byte
}

// String keeps the values out of logs.
func (Credentials) String() string { return "[credentials]" }

// CredentialsFrom reads the keys username and password, token, .dockerconfigjson, .dockercfg and
// ca.crt of a Secret. Of several logins, the first in that order is used.
func CredentialsFrom(secretData map[string][]byte) (Credentials, error) {
	// A value made from a file or by echo ends in an unintended newline.
	text := func(key string) string { return strings.TrimRight(string(secretData[key]), "\r\n") }
	username, password, token := text("username"), text("password"), strings.TrimSpace(text("token"))
	configKey := corev1.DockerConfigJsonKey
	if text(configKey) == "" {
		configKey = corev1.DockerConfigKey
	}
	config, ca := text(configKey), text("ca.crt")

	var c Credentials
	switch {
	case username != "" && password != "":
		c.login = login{Username: username, Password: password}
	case strings.ContainsFunc(token, unicode.IsControl):
		return Credentials{}, errors.New("token holds a line break or another control character; store the token alone")
	case token != "":
		c.login = login{AccessToken: token}
	case username != "":
		return Credentials{}, errors.New("username is set but password is not; add it")
	case password != "":
		return Credentials{}, errors.New("password is set but username is not; add it")
	case config == "" && ca == "":
		return Credentials{}, errors.New("no credentials are set; add username and password, token, .dockerconfigjson, .dockercfg or ca.crt")
	}
	if config != "" {
		var err error
		if c.registries, err = parseKeyring(configKey, config); err != nil {
			return Credentials{}, err
		}
	}
	if ca != "" {
		c.ca = []byte(ca)
		if !x509.NewCertPool().AppendCertsFromPEM(c.ca) {
			return Credentials{}, errors.New("ca.crt holds no certificate; store the CA in PEM form")
		}
	}
	c.fingerprint = sha256.Sum256(fmt.Appendf(nil, "%q", []string{username, password, token, configKey, config, ca}))
	return c, nil
}
