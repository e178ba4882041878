package fixed

import (
	"crypto/dsa" //nolint:staticcheck // Sprig offers DSA keys.
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"math/big"
	"reflect"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// Go's own generators of keys never repeat a result, whatever they are given to read, so keys are put together here.

// privateKey is Sprig's genPrivateKey, with smaller RSA and DSA keys, since the search for their primes is slow.
func (s *source) privateKey(algorithm string) (string, error) {
	var block pem.Block
	var err error
	switch algorithm {
	case "", "rsa":
		block.Type, block.Bytes = "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(s.rsaKey())
	case "dsa":
		block.Type = "DSA PRIVATE KEY"
		block.Bytes, err = s.dsaKey()
	case "ecdsa":
		block.Type = "EC PRIVATE KEY"
		block.Bytes, err = s.ecdsaKey()
	case "ed25519":
		block.Type = "PRIVATE KEY"
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(s.bytes(ed25519.SeedSize)))
	default:
		return "Unknown type " + algorithm, nil
	}
	return string(pem.EncodeToMemory(&block)), err
}

func (s *source) rsaKey() *rsa.PrivateKey {
	const exponent = 65537
	one := big.NewInt(1)
	for {
		p, q := s.prime(), s.prime()
		totient := new(big.Int).Mul(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one))
		if d := new(big.Int).ModInverse(big.NewInt(exponent), totient); d != nil {
			return &rsa.PrivateKey{PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: exponent}, D: d, Primes: []*big.Int{p, q}}
		}
	}
}

// prime returns one of 1024 bits. The top two are set, so that the product of two has 2048.
func (s *source) prime() *big.Int {
	for {
		digits := s.bytes(128)
		digits[0] |= 0xc0
		digits[len(digits)-1] |= 1
		if candidate := new(big.Int).SetBytes(digits); candidate.ProbablyPrime(0) {
			return candidate
		}
	}
}

func (s *source) dsaKey() ([]byte, error) {
	var group dsa.Parameters
	if err := dsa.GenerateParameters(&group, s.stream, dsa.L1024N160); err != nil {
		return nil, err
	}
	// It is a byte shorter than Q, and so less than it.
	x := new(big.Int).SetBytes(s.bytes(19))
	return asn1.Marshal(sprig.DSAKeyFormat{P: group.P, Q: group.Q, G: group.G, Y: new(big.Int).Exp(group.G, x, group.P), X: x})
}

func (s *source) ecdsaKey() ([]byte, error) {
	// The leading zero keeps it below the curve's order.
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), append([]byte{0}, s.bytes(31)...))
	if err != nil {
		return nil, err
	}
	return x509.MarshalECPrivateKey(key)
}

// fixCertificates has Sprig issue each certificate for a fixed key, and then issues it again at the fixed time. It works
// by reflection because Sprig does not export its type of certificate, and accepts no other.
func (s *source) fixCertificates(original map[string]any) {
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		withKey := reflect.ValueOf(original[name+"WithKey"])
		issue := func(args []reflect.Value) []reflect.Value { return reissued(withKey.Call(args), args) }
		functions[name+"WithKey"] = reflect.MakeFunc(withKey.Type(), issue).Interface()
		functions[name] = reflect.MakeFunc(reflect.TypeOf(original[name]), func(args []reflect.Value) []reflect.Value {
			key, _ := s.privateKey("rsa") // An RSA key always encodes.
			return issue(append(args, reflect.ValueOf(key)))
		}).Interface()
	}
}

// reissued takes the results and the arguments of a call of Sprig. A certificate among the arguments is the issuer.
func reissued(results, args []reflect.Value) []reflect.Value {
	if !results[1].IsNil() {
		return results
	}
	subject := reflect.New(results[0].Type()).Elem()
	subject.Set(results[0])
	issuer := subject
	for _, arg := range args {
		if arg.Type() == subject.Type() {
			issuer = arg
		}
	}
	text, err := signAtFixedTime(subject, issuer)
	subject.FieldByName("Cert").SetString(text)
	return []reflect.Value{subject, reflect.ValueOf(&err).Elem()}
}

func signAtFixedTime(subject, issuer reflect.Value) (string, error) {
	parse := func(pair reflect.Value) (tls.Certificate, error) {
		return tls.X509KeyPair([]byte(pair.FieldByName("Cert").String()), []byte(pair.FieldByName("Key").String()))
	}
	own, err := parse(subject)
	signer, signerErr := parse(issuer)
	if err := errors.Join(err, signerErr); err != nil {
		return "", err
	}
	leaf := own.Leaf
	leaf.NotBefore, leaf.NotAfter = Time, Time.Add(leaf.NotAfter.Sub(leaf.NotBefore).Round(time.Hour))
	// Without a source of random bytes, an ECDSA signature is repeatable too.
	encoded, err := x509.CreateCertificate(nil, leaf, signer.Leaf, leaf.PublicKey, signer.PrivateKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded})), err
}
