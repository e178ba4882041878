package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

const generatorSpec = revert + "parameters: [{name: colour, value: red}]\n"

// generatorBody renders the Secret "login", with more entries above its own, and a ConfigMap "clock".
func generatorBody(above string) string {
	return `{{ $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}` + "\n" + manifest("Secret", "name: login", `stringData:
  `+above+`
  password: {{ randAlphaNum 24 | quote }}
  id: {{ uuidv4 }}
  auth: {{ htpasswd "user" "password" | quote }}
  cert: {{ $ca.Cert | quote }}
  key: {{ $ca.Key | quote }}`) +
		manifest("ConfigMap", "name: clock", "data:\n  now: {{ now.UnixNano | quote }}\n  colour: {{ .parameters.colour }}")
}

// generatedEntries returns what generatorBody's own calls gave.
func (ns *namespace) generatedEntries() map[string]string {
	ns.t.Helper()
	var login corev1.Secret
	require.NoError(ns.t, ns.object("Secret", "login").read(&login))
	entries := map[string]string{}
	for _, key := range []string{"password", "id", "auth", "cert", "key"} {
		entries[key] = string(login.Data[key])
		require.NotEmpty(ns.t, entries[key], key)
	}
	return entries
}

// generatedRecords returns the Secrets in the operator's namespace that are kept for the instance.
func (i instance) generatedRecords() []object {
	i.ns.t.Helper()
	var all corev1.SecretList
	require.NoError(i.ns.t, cluster.Client.List(i.ns.t.Context(), &all, client.InNamespace(controlplane.OperatorNamespace)))
	operator := *i.ns
	operator.name = controlplane.OperatorNamespace
	var records []object
	for _, secret := range all.Items {
		if secret.Annotations[prefix+"generated-for"] == i.ref() {
			records = append(records, operator.object("Secret", secret.Name))
		}
	}
	return records
}

func TestGeneratedValuesHoldStill(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(generatorSpec, generatorBody(""))
	login, clock := ns.object("Secret", "login"), ns.configMap("clock")
	first, firstTime := ns.generatedEntries(), clock.field(".data.now")

	ns.settle()
	sent := ns.record()
	app.touch()
	login.touch()
	ns.settle()
	assert.Empty(t, sent().lines(), "no generator causes an apply")

	login.patch("stringData: {password: drifted}")
	login.await(".data.password", encoded(first["password"]))
	for _, o := range []object{login, clock} {
		old := o.uid()
		o.delete()
		o.awaitReplaced(old)
	}
	assert.Equal(t, first, ns.generatedEntries(), "after a repair")
	assert.Equal(t, firstTime, clock.field(".data.now"), "a repair does not move the clock")

	ns.instantiate("app", "parameters: [{name: colour, value: blue}]").ready()
	assert.Equal(t, first, ns.generatedEntries(), "after a change of parameter")
	assert.NotEqual(t, firstTime, clock.field(".data.now"), "new inputs move the clock")

	ns.publish(generatorSpec, manifest("Secret", "name: earlier", "stringData:\n  password: {{ randAlphaNum 24 | quote }}")+
		generatorBody("token: {{ randAlphaNum 24 | quote }}"))
	app.ready()
	assert.Equal(t, first, ns.generatedEntries(), "after new calls above")
	for _, added := range []string{login.field(".data.token"), ns.object("Secret", "earlier").field(".data.password")} {
		assert.NotContains(t, []string{"", encoded(first["password"])}, added)
	}
}

func TestEachInstanceGeneratesItsOwnValues(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMap("'{{ .instance.name }}'", "{{ uuidv4 }}"))
	seen := map[string]bool{}
	for _, name := range []string{"one", "two", "one"} {
		app := ns.instantiate(name, "")
		app.ready()
		seen[ns.configMap(name).field(".data.key")] = true
		app.remove()
	}
	assert.Len(t, seen, 3)
}

func TestRegenerateRotatesGeneratedValues(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(generatorSpec, generatorBody(""))
	login := ns.object("Secret", "login")

	for _, rotation := range []string{"first", "second"} {
		before := ns.generatedEntries()
		app.patch("metadata: {annotations: {$P/regenerate: " + rotation + "}}")
		eventually(t, func() error {
			if ns.generatedEntries()["password"] == before["password"] {
				return fmt.Errorf("%s has its old password", login)
			}
			return nil
		})
		for key, value := range ns.generatedEntries() {
			assert.NotEqual(t, before[key], value, key)
		}
	}

	rotated := ns.generatedEntries()
	app.patch("metadata: {annotations: {$P/regenerate: null}}")
	ns.instantiate("app", "parameters: [{name: colour, value: blue}]").ready()
	assert.Equal(t, rotated, ns.generatedEntries(), "removing the annotation rotates nothing")
}

func TestRecordOfGeneratedValuesLastsOnlyWhileNeeded(t *testing.T) {
	ns := parallel(t)
	plain, random := configMaps("web"), configMap("web", "{{ uuidv4 }}")
	app := ns.deploy(revert, plain)
	assert.Empty(t, app.generatedRecords())

	for _, step := range []struct {
		body    string
		records int
	}{{random, 1}, {plain, 0}, {random, 1}} {
		ns.publish(revert, step.body)
		app.ready()
		assert.Len(t, app.generatedRecords(), step.records, step.body)
	}
	assert.Empty(t, ns.kubectl("get", "secrets", "--output=name"), "nothing is kept where a tenant could write")

	app.remove()
	assert.Empty(t, app.generatedRecords())
}

// saveGenerating returns what a backup of the namespace holds of generatorBody's instance.
func (ns *namespace) saveGenerating() []*unstructured.Unstructured {
	ns.t.Helper()
	var saved []*unstructured.Unstructured
	for _, o := range []object{ns.object("Template", "app"), ns.object("Secret", "login"), ns.configMap("clock"), ns.instance("app").object} {
		saved = append(saved, o.get())
	}
	return saved
}

func (ns *namespace) restoreAll(saved []*unstructured.Unstructured) {
	ns.t.Helper()
	for _, one := range saved {
		ns.restore(one, one.GetName())
	}
}

func TestGeneratedValuesOutlastARestartAndARestoreInPlace(t *testing.T) {
	ns := serial(t)
	lost := newNamespace(t)
	ns.deploy(generatorSpec, generatorBody(""))
	lost.deploy(generatorSpec, generatorBody(""))
	first, lostFirst, saved := ns.generatedEntries(), lost.generatedEntries(), lost.saveGenerating()
	ns.settle()

	ns.stopManager()
	sent := ns.record()
	for _, one := range saved {
		lost.object(one.GetKind(), one.GetName()).destroy()
	}
	lost.restoreAll(saved)
	ns.startManager()

	lost.instance("app").ready()
	assert.Equal(t, lostFirst, lost.generatedEntries())
	ns.settle()
	assert.Empty(t, sent().lines(), "a restart applies nothing, not even a new time")

	ns.object("Secret", "login").patch("stringData: {password: drifted}")
	ns.object("Secret", "login").await(".data.password", encoded(first["password"]))
	assert.Equal(t, first, ns.generatedEntries())
}

func TestGeneratedValuesComeBackWithTheirRecordAfterTeardown(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(generatorSpec, generatorBody(""))
	first, saved, record := ns.generatedEntries(), ns.saveGenerating(), app.generatedRecords()[0]
	savedRecord := record.get()
	app.remove()

	record.ns.restore(savedRecord, record.name)
	ns.settle()
	ns.restoreAll(saved[1:])
	app.ready()
	assert.Equal(t, first, ns.generatedEntries())
}

func TestGeneratedValuesFollowARestoreIntoAnotherNamespace(t *testing.T) {
	ns := parallel(t)
	original := ns.deploy(generatorSpec, generatorBody(""))
	first, saved := ns.generatedEntries(), ns.saveGenerating()

	other := ns.sibling("b")
	other.restoreAll(saved)
	other.instance("app").ready()
	assert.Equal(t, first, other.generatedEntries())

	original.remove()
	other.instance("app").patch("spec: {parameters: [{name: colour, value: blue}]}")
	other.instance("app").ready()
	assert.Equal(t, first, other.generatedEntries(), "the copy has a record of its own")
}

func TestRestoredMarksAloneRevealNoGeneratedValue(t *testing.T) {
	ns := parallel(t)
	ns.deploy(generatorSpec, generatorBody(""))
	first, saved := ns.generatedEntries(), ns.saveGenerating()
	delete(saved[1].Object, "data")

	other := ns.sibling("b")
	other.restoreAll(saved)
	other.instance("app").ready()
	for key, value := range other.generatedEntries() {
		assert.NotEqual(t, first[key], value, key)
	}
}
