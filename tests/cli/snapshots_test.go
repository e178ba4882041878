package cli

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// files returns the text of every file in the folder, by its path.
func (f *folder) files() map[string]string {
	f.T.Helper()
	files := map[string]string{}
	require.NoError(f.T, fs.WalkDir(os.DirFS(f.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = f.read(path)
		}
		return err
	}))
	return files
}

func TestUpdateWritesSnapshotsAndNothingElse(t *testing.T) {
	const snapshot, head = "snapshots/a.the-defaults.snap", "template: template.yaml\nnamespace: shop\nexpect:\n  snapshot: true\n"
	f := newFolder(t)
	failure := func(args ...string) string {
		r := f.Run("", append([]string{"test"}, args...)...)
		assert.Equal(t, 1, r.Code)
		return r.Stdout
	}
	f.write("a.test.yaml", "name: ../The defaults\n"+head)
	f.write("b.test.yaml", "name: wrong\n"+head+"  absent: [{kind: Secret}]\n---\nname: Wrong!\n"+head)
	before := f.files()
	assert.Contains(t, failure("a.test.yaml"), "a.test.yaml:5: expect.snapshot: "+snapshot+" does not exist; write it with --update")
	assert.Contains(t, failure(".", "--update"), "b.test.yaml:8: name: an earlier case has the same words")
	before[snapshot] = f.read(snapshot)
	assert.Equal(t, before, f.files(), "a case that fails gets no snapshot")
	assert.Equal(t, f.output("render -f template.yaml -n shop"), before[snapshot])

	windows := "\ufeff" + strings.ReplaceAll(before[snapshot], "\n", "\r\n")
	f.write(snapshot, windows)
	assert.Equal(t, "ok   a.test.yaml:1: ../The defaults\n1 case passed\n", f.output("test a.test.yaml --update"))
	assert.Equal(t, windows, f.read(snapshot), "a snapshot that matches is left as it is")
	f.write(snapshot, strings.Replace(windows, "héllo", `"héllo"  # Reviewed.`, 1))
	f.output("test a.test.yaml")

	f.write(snapshot, strings.Replace(windows, "héllo", "bye", 1))
	report := failure("a.test.yaml")
	assert.Contains(t, report, "the render differs from "+snapshot+":4;")
	assert.Contains(t, report, "     -  greeting: bye\n     +  greeting: héllo\n")
	assert.Contains(t, f.output("test a.test.yaml --update"), "(wrote "+snapshot+")")
	assert.Equal(t, before, f.files())

	f.write("snapshots/a.former-name.snap", "")
	f.write("snapshots/a.b.of-another-file.snap", "")
	assert.Equal(t, "Warning: no case of a.test.yaml compares snapshots/a.former-name.snap; delete it, or give its case snapshot: true\n",
		f.Run("", "test", "a.test.yaml").Stderr)
}

// varying calls every function that reads the clock, a time zone or a source of random values.
const varying = `{{- $ca := genCA "ca" 30 }}{{ $leaf := genSignedCert "leaf" nil (list "a.example.com") 7 $ca }}{{ $ec := genPrivateKey "ecdsa" }}
{{- $all := dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5 "f" 6 "g" 7 "h" 8 "i" 9 }}
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  ca: {{ $ca.Cert | quote }}
  cert: {{ $leaf.Cert | quote }}
  key: {{ $leaf.Key | quote }}
  first: {{ randAlphaNum 12 | quote }}
  second: {{ tpl "{{ randAlphaNum 12 }}" . | quote }}
  bcrypt: {{ bcrypt "secret" | quote }}
  uuid: {{ uuidv4 }}
  now: {{ now | quote }}
  dates: {{ list (date "15:04" "") (dateInZone "15:04" now "Asia/Tokyo") (date_in_zone "15:04" 60 "Local") (htmlDate "") (htmlDateInZone "" "UTC") | join " " | quote }}
  since: {{ list (ago 1735689000) (durationRound (toDate "2006-01-02" "2024-12-29")) | join " " | quote }}
  random: {{ list (randAlpha 8) (randAscii 8) (randNumeric 8) (randBytes 8) (randInt 0 1000000) (shuffle "abcdefghij") (htpasswd "a" "b") (encryptAES "a" "b") | toJson | quote }}
  order: {{ list (keys $all) (values $all) | toJson | quote }}
  keys: {{ list (genPrivateKey "rsa") (genPrivateKey "dsa") (genPrivateKey "ed25519") | toJson | quote }}
  others: {{ list (genSelfSignedCert "a" nil nil 1) (genCAWithKey "a" 1 $ec) (genSelfSignedCertWithKey "a" nil nil 1 $ec) (genSignedCertWithKey "a" nil nil 1 $ca $ec) | toJson | quote }}`

func TestRandomValuesAndTheClockAreFixed(t *testing.T) {
	f := newFolder(t)
	f.Env = append(f.Env, "TZ=Asia/Tokyo")
	f.write("go.yaml", v2alpha1Object("Template", body(strings.ReplaceAll(varying, "\n", "\n    "))))
	f.write("chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
	f.write("chart/templates/a.yaml", varying)
	cases := "{name: go, template: go.yaml, expect: {snapshot: true}}"
	for _, version := range []string{"v3", "v4"} {
		f.write(version+".yaml", v2alpha1Object("Template", "helm: {version: "+version+", chart: {repository: {url: 'https://charts.example.com', name: c, version: 1.0.0}}}"))
		cases += fmt.Sprintf("\n---\n{name: %s, template: %[1]s.yaml, chart: chart, expect: {snapshot: true}}", version)
	}
	f.write("a.test.yaml", cases)
	f.output("test . --update")
	snapshot := f.read("snapshots/a.go.snap")
	assert.Equal(t, snapshot, f.read("snapshots/a.v3.snap"))
	assert.Equal(t, snapshot, f.read("snapshots/a.v4.snap"))
	assert.Equal(t, "c337725c2acdabe2a9569d38563c634913182958d5ce9c87ab8e2c95bfef19f5", fmt.Sprintf("%x", sha256.Sum256([]byte(snapshot))),
		"users' snapshots depend on these values, on every machine and in every release:\n%s", snapshot)

	documents, err := manifest.Parse([]byte(snapshot), 0)
	require.NoError(t, err)
	data, _, _ := unstructured.NestedStringMap(documents[0].Object.Object, "data")
	assert.Subset(t, data, map[string]string{"now": "2025-01-01 00:00:00 +0000 UTC", "dates": "00:00 00:00 00:01 2025-01-01 2025-01-01", "since": "10m0s 3d"})
	assert.NotEqual(t, data["first"], data["second"])
	assert.Regexp(t, `^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$`, data["uuid"])
	assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(data["bcrypt"]), []byte("secret")))
	pair, err := tls.X509KeyPair([]byte(data["cert"]), []byte(data["key"]))
	require.NoError(t, err)
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), DNSName: "a.example.com", CurrentTime: time.Date(2025, time.January, 7, 0, 0, 0, 0, time.UTC)}
	options.Roots.AppendCertsFromPEM([]byte(data["ca"]))
	_, err = pair.Leaf.Verify(options)
	assert.NoError(t, err)

	f.write("real.yaml", v2alpha1Object("Template", body("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ randAlphaNum 12 }} {{ now }}'}}")))
	ordinary := f.output("render -f real.yaml")
	assert.NotContains(t, ordinary, data["first"], "the manager's workers are those of render")
	assert.NotContains(t, ordinary, "2025-01-01")
}

func TestEverySampleTemplateHasCasesThatPass(t *testing.T) {
	f := newFolder(t)
	root, err := controlplane.Root()
	require.NoError(t, err)
	f.Dir = filepath.Join(root, "config", "samples")
	f.output("test .")

	untested, tested := map[string]string{}, map[string]bool{}
	for path, text := range f.files() {
		for value := range manifest.Values([]byte(text)) {
			fields, _ := value.Data.(map[string]any)
			if u := (unstructured.Unstructured{Object: fields}); u.GetKind() == "Template" {
				untested[path+"#"+u.GetName()] = path
			} else if template, isCase := fields["template"].(string); isCase && strings.HasSuffix(path, ".test.yaml") {
				tested[filepath.Join(filepath.Dir(path), template)] = true
			}
		}
		if filepath.Base(path) == "kustomization.yaml" {
			assert.NotContains(t, text, "tests/", "%s would install a test's files", path)
		}
	}
	require.NotEmpty(t, untested)
	// A case that names only a file has passed, so that file holds one Template.
	maps.DeleteFunc(untested, func(template, file string) bool { return tested[template] || tested[file] })
	assert.Empty(t, untested, "add a case for each to the sample's folder tests/")
}
