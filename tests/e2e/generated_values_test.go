package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const generatorSpec = framework.Revert + "parameters: [{name: colour, value: red}]\n"

// generatorBody renders the Secret "login", with more entries above its own, and a ConfigMap "clock".
func generatorBody(above string) string {
	return `{{ $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}` + "\n" + framework.Manifest("Secret", "name: login", `stringData:
  `+above+`
  password: {{ randAlphaNum 24 | quote }}
  id: {{ uuidv4 }}
  auth: {{ htpasswd "user" "password" | quote }}
  cert: {{ $ca.Cert | quote }}
  key: {{ $ca.Key | quote }}`) +
		framework.Manifest("ConfigMap", "name: clock", "data:\n  now: {{ now.UnixNano | quote }}\n  colour: {{ .parameters.colour }}")
}

// generatedEntries returns what generatorBody's own calls gave.
func generatedEntries(ns *framework.Namespace) map[string]string {
	ns.T.Helper()
	var login corev1.Secret
	require.NoError(ns.T, ns.Object("Secret", "login").Read(&login))
	entries := map[string]string{}
	for _, key := range []string{"password", "id", "auth", "cert", "key"} {
		entries[key] = string(login.Data[key])
		require.NotEmpty(ns.T, entries[key], key)
	}
	return entries
}

// generatedSecrets returns the Secrets in the operator's namespace that are kept for the instance.
func generatedSecrets(i framework.Instance) []framework.Object {
	i.NS.T.Helper()
	var all corev1.SecretList
	require.NoError(i.NS.T, framework.Cluster.Client.List(i.NS.T.Context(), &all, client.InNamespace(controlplane.OperatorNamespace)))
	operator := *i.NS
	operator.Name = controlplane.OperatorNamespace
	var secrets []framework.Object
	for _, secret := range all.Items {
		if secret.Annotations[framework.Prefix+"generated-for"] == i.Ref() {
			secrets = append(secrets, operator.Object("Secret", secret.Name))
		}
	}
	return secrets
}

func TestGeneratedValuesAreStable(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(generatorSpec, generatorBody(""))
	login, clock := ns.Object("Secret", "login"), ns.ConfigMap("clock")
	first, firstTime := generatedEntries(ns), clock.Field(".data.now")

	ns.Settle()
	sent := ns.RecordRequests()
	app.Touch()
	login.Touch()
	ns.Settle()
	assert.Empty(t, sent().Lines(), "no generator causes an apply")

	login.Patch("stringData: {password: drifted}")
	login.Await(".data.password", framework.Base64(first["password"]))
	for _, o := range []framework.Object{login, clock} {
		old := o.UID()
		o.Delete()
		o.AwaitReplaced(old)
	}
	assert.Equal(t, first, generatedEntries(ns), "after a repair")
	assert.Equal(t, firstTime, clock.Field(".data.now"), "a repair does not move the clock")

	ns.Instantiate("app", "parameters: [{name: colour, value: blue}]").Ready()
	assert.Equal(t, first, generatedEntries(ns), "after a change of parameter")
	assert.NotEqual(t, firstTime, clock.Field(".data.now"), "new inputs move the clock")

	ns.Publish(generatorSpec, framework.Manifest("Secret", "name: earlier", "stringData:\n  password: {{ randAlphaNum 24 | quote }}")+
		generatorBody("token: {{ randAlphaNum 24 | quote }}"))
	app.Ready()
	assert.Equal(t, first, generatedEntries(ns), "after new calls above")
	for _, added := range []string{login.Field(".data.token"), ns.Object("Secret", "earlier").Field(".data.password")} {
		assert.NotContains(t, []string{"", framework.Base64(first["password"])}, added)
	}
}

func TestEachInstanceGeneratesItsOwnValues(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMap("'{{ .instance.name }}'", "{{ uuidv4 }}"))
	seen := map[string]bool{}
	for _, name := range []string{"one", "two", "one"} {
		app := ns.Instantiate(name, "")
		app.Ready()
		seen[ns.ConfigMap(name).Field(".data.key")] = true
		app.Remove()
	}
	assert.Len(t, seen, 3)
}

func TestRegenerateRotatesGeneratedValues(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(generatorSpec, generatorBody(""))
	login := ns.Object("Secret", "login")

	for _, rotation := range []string{"first", "second"} {
		before := generatedEntries(ns)
		app.Patch("metadata: {annotations: {$P/regenerate: " + rotation + "}}")
		framework.Eventually(t, func() error {
			if generatedEntries(ns)["password"] == before["password"] {
				return fmt.Errorf("%s has its old password", login)
			}
			return nil
		})
		for key, value := range generatedEntries(ns) {
			assert.NotEqual(t, before[key], value, key)
		}
	}

	rotated := generatedEntries(ns)
	app.Patch("metadata: {annotations: {$P/regenerate: null}}")
	ns.Instantiate("app", "parameters: [{name: colour, value: blue}]").Ready()
	assert.Equal(t, rotated, generatedEntries(ns), "removing the annotation rotates nothing")
}

func TestSecretOfGeneratedValuesLastsOnlyWhileNeeded(t *testing.T) {
	ns := framework.Parallel(t)
	plain, random := framework.ConfigMaps("web"), framework.ConfigMap("web", "{{ uuidv4 }}")
	app := ns.Deploy(framework.Revert, plain)
	assert.Empty(t, generatedSecrets(app))

	for _, step := range []struct {
		body    string
		secrets int
	}{{random, 1}, {plain, 0}, {random, 1}} {
		ns.Publish(framework.Revert, step.body)
		app.Ready()
		assert.Len(t, generatedSecrets(app), step.secrets, step.body)
	}
	assert.Empty(t, ns.Kubectl("get", "secrets", "--output=name"), "nothing is kept where a tenant could write")

	app.Remove()
	assert.Empty(t, generatedSecrets(app))
}

// saveGenerating returns what a backup of the namespace holds of generatorBody's instance.
func saveGenerating(ns *framework.Namespace) []*unstructured.Unstructured {
	ns.T.Helper()
	var saved []*unstructured.Unstructured
	for _, o := range []framework.Object{ns.Object("Template", "app"), ns.Object("Secret", "login"), ns.ConfigMap("clock"), ns.Instance("app").Object} {
		saved = append(saved, o.Get())
	}
	return saved
}

func restoreAll(ns *framework.Namespace, saved []*unstructured.Unstructured) {
	ns.T.Helper()
	backup{objects: saved}.restoreInto(ns)
}

func TestGeneratedValuesOutlastARestartAndARestoreInPlace(t *testing.T) {
	ns := framework.Serial(t)
	lost := framework.NewNamespace(t)
	ns.Deploy(generatorSpec, generatorBody(""))
	lost.Deploy(generatorSpec, generatorBody(""))
	first, lostFirst, saved := generatedEntries(ns), generatedEntries(lost), saveGenerating(lost)
	ns.Settle()

	ns.StopManager()
	sent := ns.RecordRequests()
	for _, one := range saved {
		lost.Object(one.GetKind(), one.GetName()).Destroy()
	}
	restoreAll(lost, saved)
	ns.StartManager()

	lost.Instance("app").Ready()
	assert.Equal(t, lostFirst, generatedEntries(lost))
	ns.Settle()
	assert.Empty(t, sent().Lines(), "a restart applies nothing, not even a new time")

	ns.Object("Secret", "login").Patch("stringData: {password: drifted}")
	ns.Object("Secret", "login").Await(".data.password", framework.Base64(first["password"]))
	assert.Equal(t, first, generatedEntries(ns))
}

func TestGeneratedValuesComeBackWithTheirSecretAfterTeardown(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(generatorSpec, generatorBody(""))
	first, saved, stored := generatedEntries(ns), saveGenerating(ns), generatedSecrets(app)[0]
	savedSecret := stored.Get()
	app.Remove()

	stored.NS.Restore(savedSecret, stored.Name)
	restoreAll(ns, saved[1:])
	app.Ready()
	assert.Equal(t, first, generatedEntries(ns))
}

func TestGeneratedValuesFollowARestoreIntoAnotherNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	original := ns.Deploy(generatorSpec, generatorBody(""))
	first, saved := generatedEntries(ns), saveGenerating(ns)

	other := ns.Sibling("b")
	restoreAll(other, saved)
	other.Instance("app").Ready()
	assert.Equal(t, first, generatedEntries(other))

	original.Remove()
	other.Instance("app").Patch("spec: {parameters: [{name: colour, value: blue}]}")
	other.Instance("app").Ready()
	assert.Equal(t, first, generatedEntries(other), "the copy has a Secret of its own")
}

func TestRestoredMarksAloneRevealNoGeneratedValue(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(generatorSpec, generatorBody(""))
	first, saved := generatedEntries(ns), saveGenerating(ns)
	delete(saved[1].Object, "data")

	other := ns.Sibling("b")
	restoreAll(other, saved)
	other.Instance("app").Ready()
	for key, value := range generatedEntries(other) {
		assert.NotEqual(t, first[key], value, key)
	}
}
